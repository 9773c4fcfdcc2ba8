import itertools
import math

import numpy as np
import pytest

from oisvm_place import InputError, PipeInspector, RoomRecognizer
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.rooms.room_map import central_pose
from oisvm_place.sensors.pose import Pose


def watch(rooms, frames, start=100.0):
    return [rooms.observe(frame, start + count / 5) for count, frame in enumerate(frames)]


def share(answers, label):
    return np.mean([room.label == label for room in answers])


def test_an_untaught_recognizer_says_unknown_and_then_asks(tours):
    with RoomRecognizer() as rooms:
        answers = watch(rooms, tours[0]['corridor'][:30])
    assert {(room.label, room.confidence) for room in answers} == {('', 0)}
    assert [room.unsure for room in answers] == [False] * 25 + [True] * 5


def test_rooms_are_recognized_on_another_tour(rooms, tours):
    for label in 'kitchen', 'office':
        answers = [rooms.recognize(frame) for frame in tours[1][label]]
        assert share(answers, label) >= 0.9
        assert all(sum(room.scores.values()) == pytest.approx(1) for room in answers)
        assert all(0 <= room.confidence <= 1 for room in answers)


def test_with_one_room_known_another_is_mostly_unknown(tours):
    with RoomRecognizer() as rooms:
        rooms.teach(tours[0]['kitchen'], 'kitchen')
        assert share(watch(rooms, tours[1]['kitchen']), 'kitchen') >= 0.9
        assert share(watch(rooms, tours[1]['lounge']), '') > 0.5


def test_teaching_a_room_twice_does_not_make_new_views_of_it_unknown(tours):
    with RoomRecognizer() as rooms:
        for tour in tours:
            rooms.teach(tour['kitchen'][::2], 'kitchen')
            rooms.teach(tour['kitchen'][1::2], 'kitchen')
        limit = rooms.teacher.model.notes['novelty_limit']
        novelties = [rooms.recognize(frame).novelty for frame in tours[1]['lounge']]
    assert 0.8 * np.median(novelties) < limit


def test_a_correction_shows_in_the_next_answer(rooms, tours):
    lounge = tours[0]['lounge'][:15]
    watch(rooms, lounge)
    lesson = rooms.teacher.correct('Lounge').result()
    assert (lesson.label, lesson.samples) == ('Lounge', 10)
    assert rooms.observe(lounge[-2], 103.0).label == 'Lounge'
    rooms.undo(lesson)
    assert 'Lounge' not in rooms.observe(lounge[-2], 103.2).scores


@pytest.mark.parametrize('gray', [0, 128, 255])
def test_a_featureless_frame_is_unknown_and_is_not_learned(rooms, gray):
    blank = np.full((240, 320, 3), gray, np.uint8)
    for room in rooms.recognize(blank), rooms.observe(blank, 1.0):
        assert (room.label, room.confidence) == ('', 0)
        assert math.isfinite(room.novelty)
    with pytest.raises(InputError, match='anything to learn'):
        rooms.teach([blank], 'cellar')
    assert list(rooms.labels()) == ['kitchen', 'office']


def test_frames_past_max_rate_are_neither_used_nor_buffered(rooms, tours):
    for count, frame in enumerate(itertools.chain(*tours[1].values())):
        rooms.observe(frame, 100 + count / 30)
    assert rooms.teacher.correct('hall', 102, 103.99).result().samples == 10


def test_features_of_other_settings_are_refused_with_those_that_differ(tours):
    differences = 'crfh_bins:=28.*crfh_bins:=20'
    with RoomRecognizer(crfh_bins=20) as rooms, pytest.raises(InputError, match=differences):
        rooms.observe(tours[0]['kitchen'][0], 1.0)


def test_a_model_file_brings_its_settings_and_refuses_others(tmp_path):
    path = tmp_path / 'office.oisvm'
    images = np.random.default_rng(0).integers(0, 256, (3, 12, 16), np.uint8)
    images = images.repeat(10, 1).repeat(10, 2)
    with RoomRecognizer(['crfh'], path, crfh_bins=12) as rooms:
        rooms.teach(images, 'küche')
    with RoomRecognizer(model_file=path) as rooms:
        assert rooms.recognize(images[0]).label == 'küche'
    with pytest.raises(InputError, match='cues:=crfh, but here it is cues:=crfh,sift'):
        RoomRecognizer('crfh,sift', path)


def test_a_model_of_rooms_is_refused_for_pipes(tours, tmp_path):
    with RoomRecognizer(model_file=tmp_path / 'm') as rooms:
        rooms.teach(tours[0]['kitchen'][:1], 'kitchen')
        assert rooms.recognize(tours[0]['kitchen'][0]).label == 'kitchen'
    with pytest.raises(InputError, match='another kind of model'):
        PipeInspector(tmp_path / 'm')


def test_a_frame_past_max_rate_never_gets_a_forgotten_room(rooms, tours):
    assert rooms.observe(tours[0]['kitchen'][5], 1.0).label == 'kitchen'
    rooms.forget('kitchen')
    assert list(rooms.observe(tours[0]['kitchen'][5], 1.01).scores) == ['office']


def test_raising_max_rate_takes_effect_at_once():
    limiter = RateLimiter(0.01)
    assert limiter.admit(1.0) and not limiter.admit(2.0)
    limiter.max_rate = 5
    assert limiter.admit(2.0)


def test_frames_without_stamps_count_as_five_a_second(rooms, tours):
    frames = tours[0]['kitchen'][:10] + tours[0]['office'][:10]
    answers = [rooms.observe(frame, 0).label for frame in frames]
    assert (answers[9], answers[-1]) == ('kitchen', 'office')
    assert rooms.teacher.correct('study').result().samples == 10


def test_the_room_before_a_blackout_does_not_outlast_it(rooms, tours):
    dark = rooms.extract(np.zeros((240, 320), np.uint8))
    frames = tours[0]['kitchen'][:10] + [dark] * 50 + tours[0]['office'][10:11]
    assert watch(rooms, frames)[-1].label == 'office'


def test_a_correction_does_not_reach_into_the_stream_before_a_restart(rooms, tours):
    watch(rooms, tours[0]['kitchen'][:10])
    rooms.restart()
    watch(rooms, tours[0]['lounge'][:3], start=102)
    assert rooms.teacher.correct('lounge').result().samples == 3


@pytest.mark.parametrize('image', [np.zeros((240, 320, 3), 'u1'), np.zeros((24, 32), 'u1'), None])
def test_one_image_in_place_of_several_is_refused(image):
    with RoomRecognizer() as rooms, pytest.raises(InputError, match='several images'):
        rooms.teach(image, 'kitchen')


def test_locate_gives_a_pose_at_which_the_room_was_taught(rooms, tours):
    poses = [Pose(float(x), 2.0, 0.5) for x in range(9)]
    for count, (frame, pose) in enumerate(zip(tours[0]['lounge'], poses)):
        rooms.observe(frame, 100 + count / 5, pose)
    rooms.teacher.correct('lounge').result()
    assert rooms.locate(' Lounge') == poses[4]
    with pytest.raises(InputError, match='without poses'):
        rooms.locate('kitchen')


def test_the_central_pose_ignores_standing_still_and_prefers_the_map():
    path = [Pose(float(x), 0.0, 0.0) for x in range(5)]
    assert central_pose([path[0]] * 50 + path + [Pose(9.0, 9.0, 0.0, 'odom')] * 9) == path[2]
