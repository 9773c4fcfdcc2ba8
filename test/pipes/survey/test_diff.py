"""Surveys of a made-up pipe, whose true changes are known."""

import json
from dataclasses import replace

import numpy as np
import pytest

from oisvm_place.cli.main import main
from oisvm_place.pipes.results import Feature
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.tables import write_tables

SIGNS = {'intrusion': 1, 'ragged': 1, 'deposit': 1, 'cavity': -1, 'step': 1}


@pytest.fixture
def save(surveyed, tmp_path):
    def write(name, findings, span=(0, 60), odometer=lambda at: at, joints=2.5, **scans):
        """Write a drive over `span`, which is backward if the odometer falls."""
        sense = np.sign(odometer(span[1]) - odometer(span[0]))

        def counted(found):
            start, end = sorted((odometer(found.start), odometer(found.end)))
            return replace(found, start=start, end=end, clock=sense * found.clock % 12)

        rings = [Feature('joint', at, at, 'm', 0, 0) for at in np.arange(1, 200) * joints if at]
        passed = [
            [counted(each) for each in found if span[0] < each.start < span[1]]
            for found in (findings, rings + scans.get('features', []))
        ]
        distances = np.arange(*sorted(map(odometer, span)), 0.1)
        (folder := tmp_path / name).mkdir()
        survey = surveyed(distances, scans.get('changes', lambda _: {}), *passed)
        write_tables(folder, [survey], CodeTable())
        return folder

    return write


@pytest.fixture
def diff(capsys):
    def run(*arguments, fails=False):
        assert main(['pipes', 'diff', *map(str, arguments), '--json']) == fails
        output = capsys.readouterr()
        return output.err if fails else json.loads(output.out)

    return run


def changes(result):
    return {(each['change'], each['old_id'], each['new_id']) for each in result['changes']}


@pytest.mark.parametrize('seed', range(6))
@pytest.mark.parametrize('backward', [False, True])
@pytest.mark.parametrize('joints', [0, 1, 2.5])
def test_every_finding_is_paired_with_its_own(save, diff, finding, seed, backward, joints):
    random = np.random.default_rng(seed)
    old, new, expected = [], [], set()
    fates = random.permutation(['grown'] * 7 + ['unchanged'] * 5 + ['new', 'gone'] * 3)
    places = 2 + 1.25 * random.choice(45, len(fates), replace=False)
    for number, (fate, at) in enumerate(zip(fates.tolist(), places), 1):
        shape = str(random.choice(list(SIGNS)))
        depth, clock = SIGNS[shape] * random.uniform(0.02, 0.1), random.integers(1, 13)
        before = finding(at, id=number, shape=shape, depth=depth, clock=clock)
        after = finding(at + random.normal(0, 0.02), id=100 + number, shape=shape)
        growth = (1.3 if fate == 'grown' else 1) * random.uniform(0.97, 1.03)
        old += [before] * (fate != 'new')
        new += [replace(after, depth=growth * depth, clock=clock + 0.4)] * (fate != 'gone')
        ids = None if fate == 'new' else str(number), None if fate == 'gone' else str(100 + number)
        expected.add((fate, *ids))
    slip = random.uniform(-0.05, 0.05)

    def odometer(at):
        return (60 - at if backward else at - 0.4) * (1 + slip) + 0.15 * np.sin(at / 8)

    result = diff(save('old', old, joints=joints), save('new', new, (0.4, 60), odometer, joints))
    assert changes(result) == expected
    assert (result['direction'], result['warnings']) == ('opposite' if backward else 'same', [])


@pytest.fixture
def six(finding):
    return [finding(at, id=n, clock=2 * n) for n, at in enumerate((4, 13, 19, 37, 44, 56), 1)]


@pytest.mark.parametrize(
    'odometer', [lambda at: at + 1.5 * (at > 30), lambda at: 1.15 * at], ids=['spin', 'wheel']
)
def test_spinning_wheels_and_a_wrong_wheel_size_are_followed(save, diff, six, odometer):
    result = diff(save('old', six), save('new', six, odometer=odometer))
    assert changes(result) == {('unchanged', str(n), str(n)) for n in range(1, 7)}


def test_what_the_other_survey_did_not_see_is_neither_gone_nor_new(save, diff, six):
    wall = np.where(np.abs(np.arange(180) - 90) < 20, np.nan, 0.3)
    hidden = {'changes': lambda at: {'wall': wall} if 15 < at < 25 else {}}
    old, new = save('old', six), save('new', six[:2] + six[3:], (0, 50), **hidden)
    assert changes(diff(old, new)) >= {('not seen', '3', None), ('not seen', '6', None)}
    assert diff(new, old)['counts']['not seen before'] == 2


def test_what_silt_has_covered_is_not_gone(save, diff, six, finding):
    silt = finding(10, id=7, end=25, shape='sediment', clock=6, arc=100)
    new = save('new', [six[0], *six[3:], silt], changes=lambda at: {'level': 0.1 * (10 < at < 25)})
    found = changes(diff(save('old', six, changes=lambda _: {'level': 0.02}), new))
    assert found >= {('gone', '2', None), ('not seen', '3', None), ('new', None, '7')}


def test_a_survey_of_the_far_half_from_the_far_end_is_placed(save, diff, six):
    result = diff(save('old', six), save('new', six, (30, 60), lambda at: 60 - at))
    assert [each['change'] for each in result['changes']] == ['not seen'] * 3 + ['unchanged'] * 3


def test_a_look_alike_at_the_next_joint_is_another_finding(save, diff, finding):
    old, new = save('old', [finding(10)]), save('new', [finding(12.5)])
    assert changes(diff(old, new)) == {('gone', '1', None), ('new', None, '1')}


def test_an_open_direction_is_said_and_can_be_given(save, diff, finding):
    old, new = save('old', [finding(29.9, clock=12)]), save('new', [finding(29.9, clock=12)])
    assert 'direction' in diff(old, new)['warnings'][0]
    told = diff(old, new, '--direction', 'opposite')
    assert (told['direction'], told['warnings']) == ('opposite', [])


def test_long_findings_grow_and_merge_and_hide_no_new_one(save, diff, finding):
    oval = {'shape': 'deformation', 'arc': 360}
    grease = finding(30, id=3, end=50, shape='lining', arc=360)
    old = [finding(8, end=12, ovality=6, **oval), finding(13, id=2, end=20, ovality=7, **oval)]
    new = [finding(8, end=20, ovality=9, **oval), finding(40, id=2, shape='ragged')]
    assert changes(diff(save('old', [*old, grease]), save('new', [*new, grease]))) == {
        *(('grown', '1', '1'), ('grown', '2', '1'), ('unchanged', '3', '3'), ('new', None, '2'))
    }


def test_a_finding_that_was_taught_as_healthy_is_not_gone(save, diff, six):
    weld = Feature('healthy', 4, 4.2, 'm', 0, 0, clock=2)
    result = diff(save('old', six), save('new', six[1:], features=[weld]))
    assert ('harmless', '1', None) in changes(result)


def test_a_falling_bound_or_a_deeper_look_into_an_opening_is_no_change(save, diff, finding):
    def both(name, intrusion, opening):
        hole = finding(20, id=2, shape='opening', depth=-opening, at_least=True)
        return save(name, [finding(10, depth=intrusion, at_least=True), hole])

    assert diff(both('old', 0.08, 0.16), both('new', 0.05, 0.3))['counts']['unchanged'] == 2


def test_a_change_that_the_measurement_may_have_made_is_uncertain(save, diff, finding):
    def both(name, depth):
        exact = finding(20, id=2, depth=depth, depth_error=0.001)
        return save(name, [finding(10, depth=depth, depth_error=0.003), exact])

    found = changes(diff(both('old', 0.03), both('new', 0.036)))
    assert found == {('uncertain', '1', '1'), ('grown', '2', '2')}


def test_two_sound_pipes_have_no_changes(save, diff):
    assert diff(save('old', [], joints=0), save('new', []))['changes'] == []


def test_the_findings_of_release_0_1_are_compared_as_a_spreadsheet_saves_them(
    save, diff, six, tmp_path
):
    (old := tmp_path / 'last year.csv').write_text(
        'id;label;start;end;unit;clock;depth_mm\n'
        '1;<b>;4,05;4,2;m;2;30\n2;x;13;13,2;m;4;50\n3;x;19;19,2;m;6;-50\n'
    )
    result = diff(old, save('new', six[:3]) / 'findings.csv', '--output', tmp_path / 'out')
    assert changes(result) == {
        *(('grown', '1', '1'), ('unchanged', '2', '2'), ('gone', '3', None), ('new', None, '3'))
    }
    assert len((tmp_path / 'out/changes.csv').read_text().splitlines()) == 5
    assert '30 mm' in (tmp_path / 'out/changes.html').read_text()


@pytest.mark.parametrize(
    ('rows', 'cause'),
    [
        ('a,1,x,1,2,s,3,4', 'seconds'),
        ('a,1,x,1,2,m,3,4\nb,1,x,1,2,m,3,4', 'several drives: a, b'),
        ('a,1,x,,2,m,3,4', 'line 2: start must be a number'),
        ('a,1,x,3,2,m,3,4', 'line 2: the end'),
    ],
)
def test_a_table_that_cannot_be_compared_is_refused(diff, tmp_path, rows, cause):
    (table := tmp_path / 'a.csv').write_text(
        f'recording,id,label,start,end,unit,clock,depth_mm\n{rows}'
    )
    assert cause in diff(table, table, fails=True)
    assert 'no survey or bag' in diff(table, tmp_path / 'missing', fails=True)
