"""Taps that reach the robot after things have changed, and pictures that come out of order."""

import json

import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.errors import InputError
from oisvm_place.rooms.room import Room
from oisvm_place.web.robot import rooms as rooms_page
from oisvm_place.web.robot.rooms import RoomsPage


@pytest.fixture
def rooms():
    with RoomRecognizer('crfh', silence_seconds=600) as rooms:
        yield rooms


@pytest.fixture
def page(rooms, monkeypatch):
    monkeypatch.setattr(rooms_page, 'PICTURE_SECONDS', 600)
    page = RoomsPage(rooms, lambda label: pytest.fail('A goal was sent.'))
    page.feed.viewers[1] = None
    yield page
    page.close()


def view_of(page):
    head, _, picture = page.feed._latest['view'].partition(b'\n')
    return json.loads(head)[1], picture


def test_a_picture_is_shown_with_its_own_answer_and_from_one_camera(page):
    page.show(Room('kitchen'), None, ('front', 1.0), 'front', 1.0)
    page.show(Room('office'), None, ('front', 2.0), 'front', 2.0)
    page.show_picture(b'first', ('front', 1.0))
    page.show_picture(b'other', ('rear', 1.5))
    page.show(Room('lounge'), None, ('rear', 1.5), 'rear', 1.5)
    view, picture = view_of(page)
    assert (view['label'], view['moment']['stamp'], picture) == ('kitchen', 1.0, b'first')
    page.show_picture(b'third', ('front', 3.0))
    page.show(Room('hall'), None, ('front', 3.0), 'front', 73.0)
    assert view_of(page)[0]['moment'] == {'stamp': 73.0, 'jumps': 0}


def test_answers_are_shown_even_if_no_pictures_come(page, monkeypatch):
    monkeypatch.setattr(rooms_page, 'PICTURE_SECONDS', -1)
    page.show(Room('kitchen'), None, ('front', 1.0), 'front', 1.0)
    assert view_of(page)[0]['label'] == 'kitchen'


def test_a_tap_does_not_reach_across_a_jump_of_the_clock(page, rooms, picture):
    page.show_picture(b'jpeg', ('', 5.0))
    page.show(rooms.observe(picture, 5.0), None, ('', 5.0), '', 5.0)
    tapped = view_of(page)[0]['moment']
    for stamp in 1.0, 5.0:
        page.show(rooms.observe(picture, stamp), None, ('', stamp), '', stamp)
    with pytest.raises(InputError, match='clock has started again'):
        page.actions['correct']('kitchen', **tapped)
    assert rooms.lessons() == []


@pytest.mark.parametrize('action', ['start_tour', 'go_to'])
def test_a_phone_that_has_gone_starts_nothing(page, rooms, picture, action):
    rooms.observe(picture, 1.0)
    with pytest.raises(InputError, match='connection dropped'):
        page.actions[action]('kitchen', viewer=2)
    assert rooms.teacher.tour is None


def test_two_phones_that_undo_the_same_lesson_undo_only_that(page, rooms, picture):
    first, second = (rooms.teach([image], 'kitchen') for image in (picture, picture[::-1]))
    page.actions['undo'](second.uid).result()
    with pytest.raises(InputError, match='gone already'):
        page.actions['undo'](second.uid)
    assert [lesson.uid for lesson in rooms.lessons()] == [first.uid]
