from itertools import count, cycle, pairwise

import cv2
import numpy as np
import pytest

from oisvm_place import InputError, RoomRecognizer
from oisvm_place.features.cues import Extractor
from oisvm_place.rooms.settings import RoomSettings

BLACK = np.zeros((24, 32), np.uint8)


@pytest.fixture(scope='module')
def wall():
    """A patterned wall, as a shaking camera sees it."""
    random, extract = np.random.default_rng(1), Extractor(RoomSettings())
    pattern = random.integers(60, 200, (24, 34), np.uint8)
    paper = cv2.resize(pattern, (340, 240), interpolation=cv2.INTER_CUBIC)
    views = (paper[:, x : x + 320] + random.normal(0, 3, (240, 320)) for x in range(0, 21, 3))
    return [extract(view.clip(0, 255).astype(np.uint8)) for view in views]


def drive(tour):
    return [(label, seen) for label, frames in tour.items() for seen in frames[:16]]


def answers(rooms, tour, second=None, shift=0.1):
    """Return the share of right answers, and how often the answer changes."""
    rooms.restart()
    given = []
    for stamp, (label, seen) in zip(count(1000, 0.2), drive(tour)):
        given.append((rooms.observe(seen, stamp, camera='front').label, label))
        if second:
            given.append((rooms.observe(next(second), stamp + shift, camera='back').label, label))
    changes = sum(a[0] != b[0] for a, b in pairwise(given))
    return np.mean([answer == label for answer, label in given]), changes


def test_a_camera_that_faces_a_wall_leaves_the_answer_as_good_and_as_steady(tours, wall):
    with RoomRecognizer('crfh,sift') as rooms:
        with rooms.teacher.batch():
            for label, frames in tours[0].items():
                rooms.teach(frames[:16], label)
        right, changes = answers(rooms, tours[0])
        assert right > 0.8
        first, second, *others = tours[0]
        for labels in [], [second], [first, *others]:  # The wall is taught in none, one, and all.
            with rooms.teacher.batch():
                for label in labels:
                    rooms.teach(wall[:4], label)
            for views, shift in (wall, 0.1), (wall, -0.1), (wall, -999.0), ([BLACK], 0.1):
                together = answers(rooms, tours[0], cycle(views), shift)
                assert together[0] >= right and together[1] <= changes


def test_one_camera_answers_while_the_other_is_covered_and_not_once_it_is_silent(rooms, tours):
    rooms.configure(silence_seconds=2)
    for stamp, seen in zip(count(10, 0.2), tours[0]['kitchen'][3:9]):
        rooms.observe(seen, stamp, camera='back')
        assert rooms.observe(BLACK, stamp + 0.1, camera='front').label == 'kitchen'
    alone = [rooms.observe(BLACK, stamp, camera='front').label for stamp in (12, 13.5)]
    assert alone == ['kitchen', '']


def taught(rooms, lesson):
    members = rooms.teacher.store.contents.members.values()
    own = [member for member in members if member.lesson == lesson.id]
    return {name: [m.stamp for m in own if m.sensor == name] for name in ('front', 'back')}


@pytest.mark.parametrize('shift', [0.1, -0.5, -990.0, 1e9])
@pytest.mark.parametrize('how', ['tour', 'correction', 'interval'])
def test_a_lesson_teaches_every_camera_whatever_its_clock(tours, how, shift):
    pairs = zip(count(1000, 0.2), tours[0]['kitchen'][:6], tours[0]['office'])
    with RoomRecognizer('crfh,sift', silence_seconds=30) as rooms:
        for stamp, front, back in pairs:
            rooms.observe(front, stamp, camera='front')
            rooms.observe(back, stamp + shift, camera='back')
            if how == 'tour' and stamp == 1000:
                rooms.teacher.start_tour('hall').result()
        if how == 'tour':
            lesson = rooms.teacher.stop_tour().result()
        else:
            lesson = rooms.teacher.correct('hall', *[999, 1002] * (how == 'interval')).result()
        stamps = taught(rooms, lesson)
        assert len(stamps['front']) == len(stamps['back']) == 6 - (how == 'tour')
        assert stamps['back'] == pytest.approx(stamps['front'], abs=0.51)


def test_a_camera_that_restarts_ends_no_tour_but_a_bag_that_loops_does(rooms, tours):
    frames = cycle(tours[0]['kitchen'])

    def show(front, back):
        rooms.observe(next(frames), front, camera='front')
        rooms.observe(next(frames), back, camera='back')

    show(1000, 1000.1)
    rooms.teacher.start_tour('hall').result()
    show(1000.2, 3.0)
    show(1000.4, 3.2)
    assert rooms.teacher.tour == 'hall'
    show(500, 500.1)
    assert rooms.teacher.tour is None
    assert taught(rooms, rooms.teacher.correct('lab').result()) == {'front': [500], 'back': [500.1]}


def test_too_many_cameras_at_once_are_refused(rooms):
    with pytest.raises(InputError, match='17 cameras'):
        for number in range(17):
            rooms.observe(BLACK, 5.0, camera=str(number))
