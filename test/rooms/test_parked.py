"""A robot whose view does not change."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from oisvm_place import InputError, Pose, RoomRecognizer
from oisvm_place.features.cues import Extractor
from oisvm_place.rooms.evidence import TaughtViews
from oisvm_place.simulation.building import Building


@pytest.fixture(scope='module')
def views():
    """One picture of each room."""
    visits = itertools.groupby(Building(4).tour(), lambda frame: frame.label)
    middles = {label: frames[len(frames) // 2] for label, v in visits if (frames := [*v])}
    return {label: frame.image for label, frame in middles.items()}


def park(rooms, image, start, count=4, pose=None):
    noise = np.random.default_rng(round(start)).integers(-6, 7, (count, *image.shape))
    frames = (image + noise).clip(0, 255).astype(np.uint8)
    return [rooms.observe(frame, start + n / 5, pose).label for n, frame in enumerate(frames)]


def counted(monkeypatch, kind, name):
    calls, real = [], getattr(kind, name)
    monkeypatch.setattr(kind, name, lambda *given: calls.append(1) or real(*given))
    return calls


def test_a_still_view_is_described_and_compared_once_and_a_change_at_once(
    rooms, views, monkeypatch
):
    described = counted(monkeypatch, Extractor, 'describe')
    compared = counted(monkeypatch, TaughtViews, 'evidence')
    assert park(rooms, views['kitchen'], 10) == ['kitchen'] * 4
    assert (len(described), len(compared), rooms.stamp) == (1, 1, 10.6)
    assert rooms.observe(views['office'], 10.8).top_label == 'office'


def test_repeated_features_get_the_answers_of_features_that_are_compared_anew(rooms, tours):
    def answers(writeable):
        rooms.restart()
        for number, features in enumerate(np.repeat(tours[1]['office'][:3], 3)):
            arrays = {cue: array.copy() for cue, array in features.arrays.items()}
            for array in arrays.values():
                array.flags.writeable = writeable
            yield rooms.observe(replace(features, arrays=arrays), 1 + number / 5)

    assert [*answers(writeable=False)] == [*answers(writeable=True)]


def test_repeated_arrays_with_other_settings_are_still_refused(rooms, tours):
    features = tours[1]['office'][0]
    rooms.observe(features, 1)
    with pytest.raises(InputError, match='sift_points'):
        rooms.observe(replace(features, settings=features.settings | {'sift_points': '7'}), 2)


def test_a_correction_while_parked_teaches_and_shows_and_so_does_its_undoing(rooms, views):
    assert park(rooms, views['kitchen'], 10)[-1] == 'kitchen'
    assert rooms.teacher.correct('dock').result().samples
    assert park(rooms, views['kitchen'], 10.8, count=1) == ['dock']
    rooms.teacher.undo().result()
    assert park(rooms, views['kitchen'], 11, count=1) == ['kitchen']


def test_a_tour_while_parked_teaches_the_view_with_the_pose_of_now(views):
    with RoomRecognizer(silence_seconds=30) as rooms:
        park(rooms, views['lounge'], 10, count=1, pose=Pose(0, 0, 0))
        rooms.teacher.start_tour('dock').result()
        park(rooms, views['lounge'], 10.2, pose=Pose(3, 4, 0))
        rooms.teacher.stop_tour().result()
        members = rooms.teacher.store.contents.training_set.members
        assert {member.pose[:2] for member in members} == {(3, 4)}
        assert park(rooms, views['lounge'], 11, count=1) == ['dock']
