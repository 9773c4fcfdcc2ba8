from dataclasses import replace
from pathlib import Path

import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.cli.main import main
from oisvm_place.simulation.building import Building

JPEG = b'JFIF'


@pytest.fixture(scope='module')
def frames():
    return [*Building(2).tour(frames=14)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def teach(name, frames, **settings):
    with RoomRecognizer('crfh', name, max_rate=0, **settings) as rooms:
        for frame in frames:
            rooms.restart()
            rooms.observe(frame.image, frame.stamp + 1, frame.pose, 'front')
            rooms.teacher.correct(frame.label, 0).result()


def held(rooms):
    contents = rooms.teacher.store.contents
    members = [member._replace(sample=0, gap=0) for member in contents.members.values()]
    return rooms.lessons(), members, contents.erased


def test_other_cues_keep_the_lessons_and_recognize_the_rooms(frames):
    teach('old', frames[::2], keep_pictures=True, C=7, weights=[2])
    assert main(['model', 'undo', 'old', '2']) == 0
    assert main(['model', 'cues', 'old', '--cues', 'sift,crfh', '--output', 'new']) == 0
    with (
        RoomRecognizer(model_file='old') as old,
        RoomRecognizer(model_file='new', live=True) as new,
    ):
        assert held(new) == held(old)
        assert new.settings == replace(old.settings, cues=('crfh', 'sift'), weights=())
        for frame in frames[4::2]:
            room = new.recognize(frame.image)
            assert room.top_label == old.recognize(frame.image).top_label
            assert room.novelty < 0.2
    assert main(['model', 'cues', 'new', '--no-keep-pictures', '--output', 'bare']) == 0
    assert JPEG in Path('new').read_bytes() and JPEG not in Path('bare').read_bytes()


def test_pictures_are_kept_only_on_request_and_go_with_their_lesson(frames):
    teach('bare', frames[:1])
    teach('full', frames[1:3], keep_pictures=True)
    assert main(['model', 'merge', 'bare', 'full', '--output', 'bare']) == 0
    assert JPEG not in Path('bare').read_bytes()
    for left in 2, 1:
        assert Path('full').read_bytes().count(JPEG) == left
        assert main(['model', 'undo', 'full']) == 0
    assert JPEG not in Path('full').read_bytes()


def test_lessons_without_pictures_are_named_and_nothing_is_written(frames, capsys):
    teach('old', frames[:2])
    teach('old', frames[2:3], keep_pictures=True)
    assert main(['model', 'cues', 'old', '--cues', 'sift', '--output', 'new']) == 1
    assert 'old lacks pictures for 2 of its 3 lessons (1, 2)' in capsys.readouterr().err
    assert not Path('new').exists()
