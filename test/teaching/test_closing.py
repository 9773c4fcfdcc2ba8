"""Closing writes every lesson, or says that it could not."""

import sqlite3
import threading

import pytest

from oisvm_place.errors import InputError


def touring(teacher, cloud):
    teacher.remember(cloud(9)[0], 0)
    teacher.start_tour('hall').result()
    for number, point in enumerate(cloud(0, 5), 1):
        teacher.remember(point, number / 5)
    return teacher


@pytest.fixture
def slow_backups(monkeypatch):
    """Backups wait for the event that this gives."""
    go, connect = threading.Event(), sqlite3.connect

    class Slow(sqlite3.Connection):
        def backup(self, *arguments, **keywords):
            go.wait()
            super().backup(*arguments, **keywords)

    monkeypatch.setattr(sqlite3, 'connect', lambda *a, **k: connect(*a, **k, factory=Slow))
    yield go
    go.set()


def test_a_backup_keeps_no_lesson_from_the_disk(new_teacher, cloud, tmp_path, slow_backups):
    teacher = touring(new_teacher(tmp_path / 'm'), cloud)
    backup = teacher.backup()
    teacher.teach(cloud(3), 'den').result()
    teacher.rename('den', 'lab')
    assert teacher.unwritten
    teacher.close(timeout=0)
    assert not teacher.unwritten
    slow_backups.set()
    assert isinstance(backup.exception(), InputError)
    assert list(tmp_path.iterdir()) == [tmp_path / 'm']
    assert new_teacher(tmp_path / 'm').labels() == {'hall': 5, 'lab': 8}


def test_a_backup_holds_what_is_forgotten_just_after_it(new_teacher, cloud, tmp_path, slow_backups):
    teacher = new_teacher(tmp_path / 'm')
    teacher.teach(cloud(3), 'den')
    backup, forgotten = teacher.backup(), teacher.forget('den')
    slow_backups.set()
    assert forgotten.result() == 1
    assert new_teacher(backup.result()).labels() == {'den': 8}


def test_closing_fails_if_the_end_of_a_tour_cannot_be_written(new_teacher, cloud, tmp_path):
    teacher = touring(new_teacher(tmp_path / 'm'), cloud)
    (tmp_path / 'm').unlink()
    with pytest.raises(InputError, match='could not be written.*moved or deleted'):
        teacher.close()
