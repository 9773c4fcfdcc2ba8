"""A refused request changes nothing, whichever way it came and however late it failed."""

import threading
from contextlib import closing

import numpy as np
import pytest

from oisvm_place import InputError, PipeInspector
from oisvm_place.cli.main import main
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.sensors.observation import Observation
from oisvm_place.simulation.pipe import Drive
from oisvm_place.store.lesson_store import LessonStore

POISON = 50  # The solver below fails on points that lie past this.


def fragile(gate=None):
    class Fragile(OISVMSolver):
        def learn(self, samples, classes):
            if max(sample[0] for sample in samples) > POISON:
                if gate:
                    gate.wait()
                raise MemoryError('no room')
            super().learn(samples, classes)

        learn_roughly = learn

    return lambda kernel: Fragile(kernel, 10.0, 0.1, None)


def on_disk(path):
    with closing(LessonStore(path, 'verify')) as store:
        contents = store.contents
        samples = np.array(store.samples(contents.training_set.ids)).tolist()
    return contents.lessons, contents.members, contents.settings, samples


@pytest.mark.parametrize('live', [False, True])
def test_a_lesson_that_cannot_be_learned_gives_back_the_samples_that_made_room(
    new_teacher, cloud, tmp_path, answer, live
):
    teacher = new_teacher(tmp_path / 'm', fragile(), live=live, max_samples=16)
    teacher.teach(cloud(0), 'hall').result()
    teacher.teach(cloud(3), 'den').result()
    before = on_disk(tmp_path / 'm')
    assert isinstance(teacher.teach(cloud(60), 'attic').exception(), MemoryError)
    assert on_disk(tmp_path / 'm') == before
    assert 'no room' in teacher.failure
    teacher.teach(cloud(6), 'lab').result()
    assert [answer(teacher, np.array([x, 0.0, 0])) for x in (0, 3, 6)] == ['hall', 'den', 'lab']
    assert not teacher.failure


def test_edits_stand_when_a_lesson_before_them_is_taken_back(new_teacher, cloud, tmp_path):
    gate = threading.Event()
    teacher = new_teacher(tmp_path / 'm', fragile(gate))
    for center, label in enumerate(['hall', 'den', 'lab']):
        teacher.teach(cloud(3 * center), label).result()
    bad = teacher.teach(cloud(60), 'attic')
    edits = teacher.forget('den'), teacher.rename('lab', 'shop')
    teacher.backup().result()  # Everything before it is on disk.
    gate.set()
    assert [edit.result() for edit in edits] == [1, 1] and bad.exception()
    assert tuple(teacher.labels()) == teacher.model.labels == ('hall', 'shop')


def test_a_recording_that_cannot_be_learned_leaves_the_file_as_it_was(new_teacher, cloud, tmp_path):
    with closing(new_teacher(tmp_path / 'm', fragile())) as teacher:
        teacher.teach(cloud(0), 'hall').result()
    before = (tmp_path / 'm').read_bytes()
    teacher = new_teacher(tmp_path / 'm', fragile())
    with pytest.raises(MemoryError):
        teacher.teach_recording(('attic', Observation(point)) for point in cloud(60))
    teacher.close()
    assert (teacher.model.labels, (tmp_path / 'm').read_bytes()) == (('hall',), before)


def test_a_batch_starts_no_thread(new_teacher, cloud, tmp_path, monkeypatch):
    monkeypatch.setattr(threading.Thread, 'start', lambda _: pytest.fail('A thread was started.'))
    with closing(new_teacher(tmp_path / 'm')) as teacher:
        teacher.teach_recording(('hall', Observation(point)) for point in cloud(0))
    assert new_teacher(tmp_path / 'm').model.labels == ('hall',)


def test_a_file_that_cannot_be_learned_can_be_mended(new_teacher, cloud, tmp_path):
    with closing(new_teacher(tmp_path / 'm', 'isvm')) as teacher:
        for center in 0, 60, 70:
            teacher.teach(cloud(center), f'at {center}').result()
    with pytest.raises(MemoryError):
        new_teacher(tmp_path / 'm', fragile())
    with closing(new_teacher(tmp_path / 'm', fragile(), live=True)) as teacher:
        assert teacher.undo().result().label == 'at 70' and 'no room' in teacher.failure
    assert main(['model', 'undo', str(tmp_path / 'm')]) == 0
    assert new_teacher(tmp_path / 'm', fragile()).model.labels == ('at 0',)


@pytest.fixture
def inspector(tmp_path):
    with PipeInspector(tmp_path / 'pipe', silence_seconds=600) as inspector:
        for sweep in Drive(seed=1, scans=30).sweeps([]):
            inspector.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
        inspector.teacher.correct('roots').result()
        yield inspector


@pytest.mark.parametrize('label', ['unclassified', ' Not  in a PIPE', 'ｕnclassified', ' '])
def test_the_inspectors_own_answers_are_no_labels(inspector, tmp_path, label):
    teacher = inspector.teacher
    teacher.start_tour('crack').result()
    for request in inspector.correct, teacher.correct, teacher.start_tour:
        assert isinstance(request(label).exception(), InputError)
    assert isinstance(teacher.rename('roots', label).exception(), InputError)
    with pytest.raises(InputError):
        inspector.rename('roots', label)
    assert teacher.tour == 'crack'
    inspector.close()
    assert main(['model', 'rename', str(tmp_path / 'pipe'), 'roots', label]) == 1
    assert [lesson.label for lesson in on_disk(tmp_path / 'pipe')[0].values()] == ['roots']


def test_healthy_has_one_spelling_whichever_way_it_comes(inspector):
    inspector.rename('roots', 'HEALTHY')
    assert list(inspector.labels()) == ['healthy']
