import numpy as np
import pytest

from oisvm_place.pipes.results import PipeState
from oisvm_place.pipes.survey.wall import UnrolledWall


def state_at(distance, wall):
    return PipeState(
        0, 'healthy', 1, '', distance, 'm', 0.6, 0, 0, 0.008, 'imu', (0, 0), wall, wall
    )


def test_a_long_drive_keeps_a_bounded_picture_with_depths_in_place():
    unrolled = UnrolledWall()
    for distance in np.arange(0, 1000, 0.15):
        unrolled.add(state_at(distance, np.full(180, 0.25 if 600 < distance < 610 else 0.3)))
    picture, origin = unrolled.picture()
    inward = origin + unrolled.step * np.flatnonzero(picture[0] > 0.025)
    assert picture.shape[1] <= 6000
    assert (inward[0], inward[-1]) == pytest.approx((600, 610), abs=0.5)


def test_a_blind_sector_across_twelve_oclock_is_one_patch():
    unrolled = UnrolledWall()
    for distance in np.arange(0, 5, 0.02):
        wall = np.full(180, 0.3)
        if 1 <= distance < 3:
            wall[np.arange(-15, 15)] = np.nan
        unrolled.add(state_at(distance, wall))
    assert unrolled.blind_patches() == [pytest.approx((1, 3, 11, 1), abs=0.05)]
