import csv
import json
import shutil
from pathlib import Path

import cv2
import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.cli.main import main
from oisvm_place.recordings.labels import read_labels

BAGS = Path(__file__).parents[2] / 'rosbags'
TEACH, TEST = BAGS / 'rooms_teach', BAGS / 'rooms_test'


@pytest.fixture
def run(capsys):
    def run(*arguments, fails=False):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == fails
        output = capsys.readouterr()
        return (
            output.err if fails else json.loads(output.out) if '--json' in arguments else output.out
        )

    return run


@pytest.fixture(scope='module')
def taught(tmp_path_factory):
    path = tmp_path_factory.mktemp('taught') / 'rooms.oisvm'
    assert main(['rooms', 'teach', str(TEACH), '--model', str(path), '--cues', 'crfh']) == 0
    return path


@pytest.fixture
def model(taught, tmp_path):
    return Path(shutil.copy(taught, tmp_path))


def test_a_taught_file_scores_as_teaching_anew_and_is_not_changed(run, model):
    before = model.read_bytes()
    anew = run('rooms', 'evaluate', '--teach', TEACH, '--test', TEST, '--cues', 'crfh', '--json')
    kept = run('rooms', 'evaluate', '--model', model, '--test', TEST, '--json')
    assert kept.pop('camera') == anew.pop('camera')
    assert kept == pytest.approx(
        anew,
        abs=1e-5,  # A store that is built at once rounds its float32 sums otherwise.
    )
    assert anew['balanced_accuracy'] > 0.8
    assert model.read_bytes() == before


def test_run_writes_the_answers_that_evaluate_scores_and_draws_them(run, model, tmp_path):
    run('model', 'rename', model, 'kitchen', '=SUM(A1) $x^$')
    timeline = tmp_path / 'timeline.png'
    rows = list(
        csv.DictReader(
            run('rooms', 'run', TEST, '--model', model, '--timeline', timeline).splitlines()
        )
    )
    scores = run('rooms', 'evaluate', '--model', model, '--test', TEST, '--json')
    assert len(rows) == scores['samples']
    right = [row['label'] == row['recorded_label'] for row in rows]
    assert sum(right) / len(rows) == pytest.approx(scores['published_accuracy'])
    assert "'=SUM(A1) $x^$" in {row['label'] for row in rows}
    assert cv2.imread(str(timeline)).std() > 10


def test_lessons_are_listed_undone_merged_forgotten_and_backed_up(run, model):
    first = run('model', 'show', model, '--json')
    backup = run('model', 'backup', model).strip()
    assert [lesson['label'] for lesson in first['lessons']] == [
        interval.label for interval in read_labels(TEACH / 'labels.csv')
    ]
    run('model', 'undo', model, 2)
    run('model', 'rename', model, 'Office', 'lounge')
    run('model', 'forget', model, 'library')
    labels = first['labels']
    assert run('model', 'show', model, '--json')['labels'] == {
        'corridor': labels['corridor'],
        'lounge': labels['office'] + labels['lounge'],
    }
    assert run('model', 'show', backup, '--json') == first
    assert b'library' not in model.read_bytes()


def test_a_models_labels_are_those_of_the_tour_that_taught_it(run, model, tmp_path):
    (tmp_path / 'printed.csv').write_text(run('model', 'labels', model))
    run('model', 'labels', model, tmp_path / 'written.csv')
    for name in 'printed.csv', 'written.csv':
        assert read_labels(tmp_path / name) == read_labels(TEACH / 'labels.csv')


def test_an_interrupted_teach_leaves_the_model_as_it_was(model, monkeypatch):
    extract, frames = RoomRecognizer.extract, iter(range(60))

    def interrupted(rooms, image):
        if next(frames, None) is None:
            raise KeyboardInterrupt
        return extract(rooms, image)

    monkeypatch.setattr(RoomRecognizer, 'extract', interrupted)
    before = model.read_bytes()
    assert main(['rooms', 'teach', str(TEST), '--model', str(model)]) == 130
    assert model.read_bytes() == before
    assert list(model.parent.iterdir()) == [model]


def test_run_neither_overwrites_its_model_nor_uses_an_empty_one(run, model):
    assert 'overwrite' in run('rooms', 'run', TEST, '--model', model, '--csv', model, fails=True)
    model.write_bytes(b'')
    assert 'no lessons' in run('rooms', 'run', TEST, '--model', model, fails=True)


def test_an_option_wins_over_the_parameter_file(run, tmp_path):
    params = tmp_path / 'place.yaml'
    params.write_text('/**:\n  ros__parameters:\n    cues: [crfh]\n    C: 10\n    max_basis: 7\n')
    path = tmp_path / 'new.oisvm'
    result = run(
        'rooms', 'teach', TEACH, '--model', path, '--params', params, '--max-basis', 20, '--json'
    )
    assert result['model_size'] == 20
    settings = run('model', 'show', path, '--json')['settings']
    assert (settings['cues'], settings['C']) == ('crfh', '10.0')


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['rooms', 'evaluate', '--test', TEST], 'Give --teach'),
        (['rooms', 'evaluate', '--teach', 'nowhere', '--test', TEST], 'nowhere'),
        (['rooms', 'evaluate', '--teach', TEACH, '--test', TEST, '--cues', 'surf'], "not 'surf'"),
        (['rooms', 'evaluate', '--teach', TEACH, '--test', TEST, '--eta', '2'], 'at most 1'),
        (['rooms', 'run', TEST, '--model', 'missing.oisvm'], 'no model file'),
        (['model', 'show', TEST / 'labels.csv'], 'not a model'),
        (['model', 'undo', 'missing.oisvm'], 'no model file'),
    ],
)
def test_a_mistake_is_answered_with_its_cause(run, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in run(*arguments, fails=True)
    assert not list(tmp_path.iterdir())


def test_on_a_real_walk_the_default_cues_are_accurate_steady_and_calibrated(run, data):
    walks = data / 'gardens-point'
    scores = run(
        'rooms', 'evaluate', '--teach', walks / 'day_left', '--test', walks / 'day_right', '--json'
    )
    assert scores['balanced_accuracy'] >= 0.94
    assert scores['published_accuracy'] >= 0.8 and scores['published_wrong'] <= 0.08
    assert scores['calibration_error'] <= 0.08


def test_in_a_real_building_untaught_kinds_of_room_are_unknown(run, data):
    folders = [f'--{part}={data / "ie-tower" / part}' for part in ('teach', 'test', 'unseen')]
    scores = run('rooms', 'evaluate', *folders, '--json')
    assert scores['balanced_accuracy'] >= 0.93
    # The test floors are not the taught ones, so they may well be unknown.
    assert scores['published_wrong'] <= 0.03
    assert scores['unseen_rejected'] >= 0.8
