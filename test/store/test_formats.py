"""Model files as earlier releases wrote them, from the simulated tours in rosbags/.

They are never written anew, and nor is answers-1.json, which has what release 0.1 said of each. A
failure here means that users' files would break too: keep reading the format and making the
features, or raise SOLVER_VERSION if only the snapshot changed.

In the files that are named after a setting, lesson 4 of rooms and lesson 5 of pipes relabel part of
the lesson before them, and the id that is missing was undone.
"""

import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from oisvm_place import InputError, PipeInspector, RoomRecognizer
from oisvm_place.recordings.recording import open_recording
from oisvm_place.simulation.pipe import Drive

FORMATS = Path(__file__).parent / 'formats'
BAGS = Path(__file__).parents[2] / 'rosbags'
DRIVES = {'pipe_teach': Drive(1, 950), 'pipe_test': Drive(118, 550)}  # As release 0.1's bags were.
RELEASED = json.loads((FORMATS / 'answers-1.json').read_text('utf-8'))
TINY_EMBEDDING = """<ir_version: 8, opset_import: ["": 17]>
tiny (uint8[1, 6, 8, 3] x) => (float[] y) {
    f = Cast<to=1>(x) mean = ReduceMean(f) d = Sub(f, mean) y = Flatten(d)
}"""


@cache
def frames():
    return list(open_recording(BAGS / 'rooms_teach').frames())


@cache
def sweeps(bag):
    return list(DRIVES[bag].sweeps())


@pytest.fixture
def old(tmp_path):
    return lambda name: Path(shutil.copy(FORMATS / name, tmp_path))


def opened(path, **options):
    if path.name.startswith('pipe'):
        return PipeInspector(path, **options)
    if 'embedding' in path.name:
        options['embedding_model'] = str(tiny_embedding(path.with_name('tiny.onnx')))
    return RoomRecognizer(model_file=path, **options)


def tiny_embedding(path):
    pytest.importorskip('onnxruntime')
    onnx = pytest.importorskip('onnx')
    model = onnx.parser.parse_model(TINY_EMBEDDING)
    onnx.helper.set_model_props(model, {'oisvm_place.weights': 'tiny'})
    onnx.save(model, path)
    return path


def fields(item, names):
    values = {name: getattr(item, name) for name in names}
    return json.loads(json.dumps(values))


def assert_as_released(model, name):
    released = RELEASED[name]
    assert fields(model.settings, released['settings']) == released['settings']
    assert model.labels() == released['labels']
    lessons = released['lessons']
    assert [fields(lesson, lessons[0]) for lesson in model.lessons()] == lessons
    (assert_same_rooms if name.startswith('rooms') else assert_same_defects)(model, released)


def assert_same_rooms(rooms, released):
    for label, pose in released['locate'].items():
        if pose:
            assert list(rooms.locate(label)) == pose
        else:
            with pytest.raises(InputError, match='without poses'):
                rooms.locate(label)
    for answer in released['answers']:
        room = rooms.recognize(frames()[answer['frame']].image)
        assert room.top_label == answer['top_label']
        # The limit for unknown may move between releases, but not past a view that was taught.
        assert room.label in (
            [answer['label']] if answer['novelty'] < 0.15 else ['', room.top_label]
        )
        assert room.scores == pytest.approx(answer['scores'], abs=0.02)
        assert room.novelty == pytest.approx(answer['novelty'], abs=0.01)


def assert_same_defects(inspector, released):
    inspector.restart()
    states = [inspector.observe(s.scan, s.stamp, s.pose, s.roll) for s in sweeps('pipe_test')]
    for answer in released['answers']:
        state = states[answer['scan']]
        assert (state.label, state.top_label) == (answer['label'], answer['top_label'])
        assert state.confidence == pytest.approx(answer['confidence'], abs=0.02)


def test_every_file_has_its_answers():
    assert {file.name for file in FORMATS.glob('*-1.oisvm')} == set(RELEASED)


@pytest.mark.parametrize('name', RELEASED)
def test_a_copy_answers_as_it_did_and_leaves_the_file_as_it_was(old, name):
    path = old(name)
    with opened(path, copy=True) as model:
        assert_as_released(model, name)
        model.undo()
    assert path.read_bytes() == (FORMATS / name).read_bytes()


@pytest.mark.parametrize('name', RELEASED)
def test_opened_for_writing_it_answers_as_it_did_and_again_at_the_next_start(old, name):
    path = old(name)
    for _ in range(2):
        with opened(path) as model:
            assert_as_released(model, name)


@pytest.mark.parametrize('name', RELEASED)
def test_it_can_be_taught_on_and_an_undo_brings_the_old_answers_back(old, name):
    path, released = old(name), RELEASED[name]
    with opened(path) as model:
        if name.startswith('rooms'):
            new, images = 'library', [frame.image for frame in frames()[172:175]]
            lesson = model.teach(images, new)
            assert model.recognize(images[1]).top_label == new
        else:
            new = 'intrusion'
            for sweep in sweeps('pipe_teach')[:63]:
                model.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
            lesson = model.correct(new, sweep.stamp - 0.45, sweep.stamp).result()
    assert lesson.samples and lesson.id > released['lessons'][-1]['id']
    with opened(path) as model:
        assert model.labels() == released['labels'] | {new: lesson.samples}
        model.undo()
        assert_as_released(model, name)


@pytest.mark.parametrize(
    ('name', 'correction', 'relabeled', 'samples'),
    [
        ('rooms-crfh-1.oisvm', 4, 'office', 4),
        ('rooms-sift-1.oisvm', 4, 'office', 6),
        ('rooms-embedding-1.oisvm', 4, 'office', 16),
        ('pipe-raw-1.oisvm', 5, 'deposit', 5 + 6),
        ('pipe-isvm-1.oisvm', 5, 'deposit', 9 + 10),
    ],
)
def test_undoing_an_old_correction_gives_its_samples_their_earlier_label(
    old, name, correction, relabeled, samples
):
    with opened(old(name)) as model:
        undone = model.undo(correction)
        assert undone.label not in model.labels()
        assert model.labels()[relabeled] == samples


def test_rooms_of_format_1_are_recognized_and_can_be_taught_on(old):
    at = {frame.stamp: frame for frame in frames()}
    with RoomRecognizer(model_file=old('rooms-1.oisvm')) as rooms:
        assert rooms.settings.cues == ('crfh', 'sift')
        assert rooms.labels() == {'kitchen': 2, 'office': 2}
        lounge = [frame.image for frame in frames() if frame.label == 'lounge']
        for lesson in rooms.lessons():
            taught = [at[lesson.start], at[lesson.end]]
            for room in (rooms.recognize(frame.image) for frame in taught):
                assert room.label == lesson.label and room.novelty < 0.1
            assert rooms.locate(lesson.label) in [frame.pose for frame in taught]
        rooms.teach(lounge[10:12], 'lounge')
        assert rooms.recognize(lounge[10]).label == 'lounge'


def test_defects_of_format_1_are_recognized_and_can_be_forgotten(old):
    with PipeInspector(old('pipe-1.oisvm')) as inspector:
        assert inspector.labels() == {'healthy': 10, 'deposit': 10, 'deformation': 10}
        right = {label: [] for label in inspector.labels()}
        for sweep in sweeps('pipe_test'):
            state = inspector.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
            right.get(sweep.label, []).append(state.label == sweep.label)
        assert min(map(np.mean, right.values())) > 0.7
        inspector.forget('deposit')
        assert list(inspector.labels()) == ['healthy', 'deformation']
