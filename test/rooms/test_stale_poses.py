import pytest

from oisvm_place import Pose, RoomRecognizer
from oisvm_place.errors import InputError


def test_locate_never_gives_a_pose_from_before_the_room_was_entered(tours):
    with RoomRecognizer(max_rate=0) as rooms:
        stamp = 100
        for label, frames in zip(['kitchen', 'hall'], tours[0].values()):
            start = stamp + 1
            for frame in frames[:4]:
                stamp += 1
                rooms.observe(frame, stamp, Pose(min(stamp, 104), 0, 0))
            rooms.teacher.correct(label, start, stamp).result()
        assert 101 <= rooms.locate('kitchen').x <= 104
        with pytest.raises(InputError, match='without poses'):
            rooms.locate('hall')
