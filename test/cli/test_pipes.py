import csv
import json
import re
import shlex
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from oisvm_place.cli.main import main
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.simulation.pipe import Defect, Drive

BAGS = Path(__file__).parents[2] / 'rosbags'
TEACH, TEST = BAGS / 'pipe_teach', BAGS / 'pipe_test'
ROOT, HOLE = Defect('intrusion', 1, 0.2, 0.08, 1, 0.4), Defect('hole', 2, 0.2, 0.06, 3, 0.5)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pipes(capsys):
    def run(*arguments, fails=False):
        assert main(['pipes', *map(str, arguments)]) == fails
        output = capsys.readouterr()
        if '--json' in arguments:
            return json.loads(output.out)
        return output.err if fails else output.out

    return run


def write_bag(path, change=lambda _, sweep: sweep, defects=(ROOT, HOLE), scans=150):
    """Write a drive with no labels. `change` may return None to leave a sweep out."""
    with BagWriter(path) as bag:
        for number, sweep in enumerate(Drive(4, scans).sweeps(defects)):
            if changed := change(number, sweep):
                bag.sweep(changed)
    return path


def with_ranges(sweep, ranges):
    return replace(sweep, scan=replace(sweep.scan, ranges=ranges))


def table(path='inspection/findings.csv'):
    with Path(path).open(encoding='utf-8-sig', newline='') as file:
        return list(csv.DictReader(file))


def report():
    return Path('inspection/report.html').read_text(encoding='utf-8')


def name_findings(draft, *names):
    text = Path(draft).read_text(encoding='utf-8')
    for name in names:
        text = text.replace('unclassified', name, 1)
    Path(draft).write_text(text, encoding='utf-8')


def test_a_newcomer_inspects_edits_the_draft_teaches_and_inspects_again(pipes):
    said = pipes('inspect', write_bag('my drive'))
    assert [row['label'] for row in table()] == ['unclassified'] * 2
    assert [float(row['start']) for row in table()] == pytest.approx([1, 2], abs=0.05)
    assert [int(row['depth_mm']) for row in table()] == pytest.approx([80, -60], abs=10)
    assert report().count('<img src="data:image/png') == 3

    name_findings('inspection/my drive.draft.csv', 'root', 'hole')
    pipes(*shlex.split(said.rpartition('oisvm-place pipes')[2]))
    later = [replace(HOLE, start=1, angle=5), replace(ROOT, start=2, angle=4)]
    pipes('inspect', write_bag('next', defects=later), '--model', 'pipes.oisvm')
    assert [row['label'] for row in table()] == ['hole', 'root']


def test_an_edited_draft_is_never_overwritten(pipes):
    [draft] = pipes('inspect', write_bag('drive'), '--json')['drafts']
    assert pipes('inspect', 'drive', '--json')['drafts'] == [draft]
    name_findings(draft, 'root')
    assert pipes('inspect', 'drive', '--json')['drafts'] != [draft]
    assert 'root' in Path(draft).read_text(encoding='utf-8')


def test_a_finding_left_unclassified_is_not_taught(pipes):
    [draft] = pipes('inspect', write_bag('drive'), '--json')['drafts']
    name_findings(draft, 'root')
    taught = pipes('teach', 'drive', '--labels', draft, '--model', 'm', '--json')
    assert set(taught['labels']) == {'healthy', 'root'}


def test_labels_stay_text_in_the_report_and_the_table(pipes):
    [draft] = pipes('inspect', write_bag('drive'), '--json')['drafts']
    name_findings(draft, '<b>küche', '=SUM(A1)')
    pipes('teach', 'drive', '--labels', draft, '--model', 'm')
    pipes('inspect', 'drive', '--model', 'm')
    assert '&lt;b&gt;küche' in report()
    assert '<b>' not in report()
    assert [row['label'] for row in table()] == ['<b>küche', "'=SUM(A1)"]


def test_the_report_lists_what_was_not_seen(pipes):
    def spoil(number, sweep):
        if 20 <= number < 40:
            return None
        ranges = np.where(abs(np.arange(360) - 180) > 150, 0.08, sweep.scan.ranges)
        return with_ranges(sweep, ranges[:0] if 150 <= number < 170 else ranges)

    result = pipes('inspect', write_bag('drive', spoil, (), 200), '--json')
    assert (result['scans'], result['skipped'], result['findings']) == (180, 20, 0)
    for cause in ('No scans', 'Unusable scans', 'had no view', 'may hide'):
        assert cause in report()
    assert re.search('Skipped 20: .*no row of ranges', pipes('inspect', 'drive'))


def test_the_report_marks_where_the_odometry_was_silent(pipes):
    def lose(_, sweep):
        return replace(sweep, pose=None) if 1.5 < sweep.pose.x < 2.5 else sweep

    pipes('inspect', write_bag('drive', lose))
    [span] = re.findall(r'odometry was lost at ([\d.]+) to ([\d.]+) m', report())
    assert list(map(float, span)) == pytest.approx([1.5, 2.5], abs=0.15)
    assert report().count('<td class="short">about ') == 1


def test_several_drives_of_one_name_share_a_report(pipes):
    bags = write_bag('a/drive'), write_bag('b/drive', lambda _, sweep: replace(sweep, pose=None))
    assert len(set(pipes('inspect', *bags, '--json')['drafts'])) == 2
    rows = [(row['recording'], row['unit']) for row in table()]
    assert rows == [('1-drive', 'm')] * 2 + [('2-drive', 's')] * 2


def test_the_report_has_the_details_and_the_users_codes_and_length(pipes):
    Path('ours.csv').write_text(pipes('codes').replace('BBE', 'OBZ').replace('BBB', 'OBZ'))
    details = ['--asset', '<i>S12', '--start-manhole', 'MH4', '--end-manhole', '1005']
    details += ['--material', 'Steinzeug', '--codes', 'ours.csv', '--length', 3.3]
    pipes('inspect', write_bag('drive'), *details)
    for text in ('&lt;i&gt;S12', 'MH4 to 1005', 'Steinzeug', '2023-11-1', '3.3 m as known'):
        assert text in report()
    scale = 3.3 / Drive(4, 150).stations()[-1]
    assert [float(row['start']) / scale for row in table()] == pytest.approx([1, 2], abs=0.05)
    assert [row['code'] for row in table()] == ['OBZ', 'BAC']


def test_each_finding_gets_the_picture_from_when_it_was_reached(pipes):
    with BagWriter('drive') as bag:
        for number, sweep in enumerate(Drive(4, 150).sweeps([ROOT, HOLE])):
            bag.sweep(sweep)
            if number % 2:  # Its gray level tells where it was taken.
                bag.image(sweep.stamp, np.full((90, 1600), round(80 * sweep.pose.x), np.uint8))
    pipes('inspect', 'drive', '--topic', '/scan')
    found = re.findall('data:image/jpeg;base64,([^"]*)', report())
    photos = [cv2.imdecode(np.frombuffer(b64decode(each), np.uint8), 0) for each in found]
    assert [photo.mean() / 80 for photo in photos] == pytest.approx([1, 2], abs=0.08)
    assert photos[0].shape == (36, 640)


def test_a_drive_that_measured_nothing_fails_and_the_others_are_reported(pipes):
    blind = write_bag('blind', lambda _, sweep: with_ranges(sweep, sweep.scan.ranges[:0]), scans=9)
    said = pipes('inspect', blind, write_bag('drive'), fails=True)
    assert re.search('Nothing was measured in blind.*no row of ranges', said)
    assert 'Nothing was measured in blind' in report()
    assert len(table()) == 2


def test_a_bag_is_compared_with_last_years_inspection(pipes):
    pipes('inspect', write_bag('before'))
    later = write_bag('after', defects=[replace(ROOT, depth=0.11)])
    found = pipes('diff', 'inspection/report.html', later, '--direction', 'same', '--json')
    assert [each['change'] for each in found['changes']] == ['grown', 'gone']


@pytest.mark.parametrize('scans', [1, 30])
def test_a_robot_that_stands_still_gets_a_report(pipes, scans):
    def stand(_, sweep):
        return replace(sweep, pose=sweep.pose._replace(x=0.0))

    assert 'No findings in 0.0 m' in pipes('inspect', write_bag('drive', stand, (), scans))


@pytest.mark.parametrize('name', ['neato-ros2', 'rplidar-a2-ros1.bag'])
def test_a_real_bag_of_rooms_is_reported_as_no_pipe(pipes, data, name):
    assert 'shows a pipe' in pipes('inspect', data / 'bags' / name, fails=True)
    assert not Path('inspection').exists()


def test_a_model_file_scores_as_its_lessons_do_and_is_left_alone(pipes):
    direct = pipes('evaluate', '--teach', TEACH, '--test', TEST, '--json')
    pipes('teach', TEACH, '--model', 'm')
    before = Path('m').read_bytes()
    assert pipes('evaluate', '--model', 'm', '--test', TEST, '--json') == direct
    assert Path('m').read_bytes() == before
    assert direct['samples'] == 550
    assert direct['defect_accuracy'] > 0.97
    assert direct['balanced_accuracy'] > 0.9


def test_scores_are_those_of_a_count_by_hand(pipes):
    write_bag('drive', defects=[Defect('void', 1, 0.4, 0.1, 1, 0.5)])
    pipes('inspect', 'drive')
    [finding] = table()
    start, end = float(finding['start_stamp']), float(finding['end_stamp'])
    rows = [(start - 2, start - 0.1, 'healthy'), (start, start + 0.9, 'hole')]
    rows += [(end - 0.4, end, 'healthy'), (end + 0.1, end + 0.5, 'hole')]
    lines = ['start,end,label', *(','.join(map(str, row)) for row in rows)]
    Path('drive/labels.csv').write_text('\n'.join(lines))
    result = pipes('evaluate', '--test', 'drive', '--json')
    assert result['samples'] == 40
    assert result['defect_accuracy'] == pytest.approx(30 / 40)
    assert result['defect_f1'] == pytest.approx(20 / 30)


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['teach', 'drive', '--model', 'm'], 'has no labels'),
        (['teach', 'drive', 'drive', '--labels', 'x.csv', '--model', 'm'], 'for one bag'),
        (['teach', 'drive', '--labels', 'x.csv', '--model', 'm'], 'x.csv'),
        (['teach', 'drive', '--labels', 'drive/late.csv', '--model', 'm'], 'misses the'),
        (['inspect', BAGS / 'rooms_test'], 'no laser scans'),
        (['inspect', 'drive', '--model', 'missing'], 'missing'),
        (['inspect', 'drive', '--codes', 'missing'], 'no table of codes'),
        (['inspect', 'drive', '--output', 'drive/late.csv'], 'is a file'),
        (['inspect', 'drive', '--length', '0'], 'above 0'),
        (['inspect', 'drive', '--length', '5000'], 'cannot be 5000 m'),
        (['inspect', 'drive', 'drive', '--length', '1'], 'for one bag'),
        (['inspect', 'drive', '--camera-topic', '/scan'], 'no images on /scan'),
        (['inspect', 'drive', '--blind-sectors', '10'], 'pairs of angles'),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(pipes, arguments, cause):
    write_bag('drive', scans=10)
    Path('drive/late.csv').write_text('start,end,label\n1800000000,1800000001,hole')
    assert cause in pipes(*arguments, fails=True)
    assert [path.name for path in Path().iterdir()] == ['drive']
