"""Changes that queue up, fail or are interrupted."""

import threading
from contextlib import contextmanager

import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.sensors.observation import Observation
from oisvm_place.store.lesson_store import LessonStore


@contextmanager
def slow_disk(teacher):
    """Let the changes that are asked for inside queue up."""
    go = threading.Event()
    teacher._trainer._writer.submit(go.wait)
    try:
        yield
    finally:
        go.set()


def test_a_queued_correction_does_not_cost_a_young_tour(new_teacher, cloud):
    teacher = new_teacher()
    teacher.remember(cloud(9)[0], 0)
    with slow_disk(teacher):
        teacher.start_tour('hall')
        teacher.correct('den')
        for number, point in enumerate(cloud(0, 5), 1):
            teacher.remember(point, number / 5)
        tour = teacher.stop_tour()
    assert tour.result().samples == 5
    assert teacher.labels() == {'hall': 5, 'den': 1}


def test_a_tour_that_failed_to_start_adds_nothing_to_another_lesson(
    new_teacher, cloud, monkeypatch
):
    teacher = new_teacher()
    teacher.remember(cloud(9)[0], 0)

    def fail_once(*_):
        monkeypatch.undo()
        raise InputError('The disk is full.')

    monkeypatch.setattr(LessonStore, 'sweep', fail_once)
    with slow_disk(teacher):
        started = teacher.start_tour('hall')
        teacher.correct('den')
        teacher.remember(cloud(0)[0], 0.2)
        stopped = teacher.stop_tour()
    assert 'full' in str(started.exception()) and stopped.exception()
    assert teacher.labels() == {'den': 1}


def test_a_change_cannot_be_canceled(new_teacher, cloud):
    teacher = new_teacher()
    with slow_disk(teacher):
        assert not teacher.teach(cloud(0), 'hall').cancel()
    assert teacher.teach(cloud(3), 'den').result(timeout=60).id == 2


@pytest.mark.parametrize('failure', [InputError, KeyboardInterrupt])
def test_a_recording_that_breaks_off_changes_nothing(new_teacher, cloud, tmp_path, failure):
    def recording():
        for number, point in enumerate(cloud(3, 600)):
            yield f'room {number // 280}', Observation(point)
        raise failure

    teacher = new_teacher(tmp_path / 'm', max_samples=20)
    teacher.teach(cloud(0, 20), 'hall').result()
    teacher.close()
    before = (tmp_path / 'm').read_bytes()
    teacher = new_teacher(tmp_path / 'm', max_samples=20)
    with pytest.raises(failure):
        teacher.teach_recording(recording())
    assert (teacher.labels(), (tmp_path / 'm').read_bytes()) == ({'hall': 20}, before)
    assert teacher.teach(cloud(3), 'den').result().id == 2


def test_a_batch_fails_with_any_of_its_changes_even_if_nobody_looks(new_teacher, cloud):
    teacher = new_teacher()
    with pytest.raises(InputError, match="no label 'den'"), teacher.batch():
        teacher.teach(cloud(0), 'hall')
        teacher.forget('den')
        teacher.teach(cloud(3), 'lab')
    assert teacher.lessons() == []


def test_a_backup_in_a_batch_is_refused(new_teacher, cloud, tmp_path):
    teacher = new_teacher()
    with teacher.batch():
        teacher.teach(cloud(0), 'hall')
        assert 'batch' in str(teacher.backup(tmp_path / 'copy').exception())
    assert not list(tmp_path.iterdir())


def test_a_closed_teacher_refuses_every_change(new_teacher, cloud, tmp_path):
    teacher = new_teacher(tmp_path / 'm')
    teacher.remember(cloud(0)[0], 0)
    teacher.close()
    for future in teacher.correct('a'), teacher.start_tour('a'), teacher.undo(), teacher.backup():
        assert 'is closed' in str(future.exception())
    with pytest.raises(InputError, match='is closed'):
        teacher.teach_recording([])
    assert teacher.tour is None


@pytest.mark.parametrize('learner', ['oisvm', 'lasvm', 'isvm'])
def test_a_rush_of_changes_at_the_bound_ends_in_a_model_of_the_lessons(
    new_teacher, cloud, tmp_path, monkeypatch, answer, learner
):
    monkeypatch.setattr('oisvm_place.teaching.teacher.TOUR_STEP_SECONDS', 0)
    monkeypatch.setattr('oisvm_place.teaching.trainer.SAVE_WHEN_IDLE_SECONDS', 0)
    monkeypatch.setattr('oisvm_place.teaching.trainer.SAVE_EVERY_SECONDS', 0)
    random, centers = np.random.default_rng(0), {'a': 0, 'b': 6, 'c': 12}
    for _ in range(3):
        teacher = new_teacher(tmp_path / 'm', learner, live=True, max_samples=15)
        futures = []
        for step, label in enumerate(random.choice(list(centers), 12)):
            teacher.remember(None, step)
            futures.append(teacher.start_tour(label))
            for point in cloud(centers[label], 3, spread=0.2):
                teacher.remember(point, step + 0.5)
            futures.append(teacher.correct(label, step, step + 0.5))
            if random.random() < 0.3:
                futures.append(teacher.undo() if random.random() < 0.7 else teacher.forget(label))
            if random.random() < 0.3:
                futures[-1].result()
        teacher.close()
        assert [future.exception() for future in futures] == [None] * len(futures)
        assert (teacher.failure, teacher.backlog) == ('', 0)
        assert len(teacher.model.ids) == sum(teacher.labels().values()) <= 15
        for label in teacher.labels():
            assert answer(teacher, np.array([centers[label], 0.0, 0.0])) == label
