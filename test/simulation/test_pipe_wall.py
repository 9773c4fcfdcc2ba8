import math

import numpy as np
import pytest

from oisvm_place.simulation.pipe import Defect, Drive
from oisvm_place.simulation.pipe_lidar import Lidar3D
from oisvm_place.simulation.pipe_wall import Pipework, Stretch, Wall

AROUND = np.exp(1j * np.radians(np.arange(360)))


def wall_of(**pipework):
    return Wall(0.6, Pipework(**pipework), [], np.random.default_rng(0))


def ranges_at(wall, station):
    """From the axis, for each degree clockwise from the top."""
    return wall.cast(station, 0j, np.zeros(360), AROUND, 12)


def along(kind, size):
    return {'stretches': (Stretch(kind, 0, 10, size),)}


@pytest.mark.parametrize(
    ('shape', 'height', 'area'),
    # The areas are those of the hydraulic tables, in squares of half the width.
    [('round', 0.6, math.pi), ('egg', 0.9, 4.594), ('box', 0.48, 3.2), ('horseshoe', 0.6, 3.317)],
)
def test_each_shape_has_its_standard_size(shape, height, area):
    wall = wall_of(shape=shape)
    truth = wall.profile(np.array([1.0]))
    assert (truth.width[0], truth.height[0]) == pytest.approx((0.6, height), abs=0.001)
    assert math.pi * np.mean(ranges_at(wall, 1) ** 2) == pytest.approx(area * 0.09, rel=0.003)


@pytest.mark.parametrize(
    ('pipework', 'top', 'side', 'bottom'),
    [
        (along('deflection', 10), 0.27, 0.33, 0.27),
        (along('lining', 0.02), 0.28, 0.28, 0.28),
        (along('wall loss', 0.02), 0.32, 0.3, 0.3),
        (along('silt', 0.1), 0.3, 0.3, 0.2),
        (along('water', 0.1), 0.3, 0.3, 0.2),
        ({'stretches': (Stretch('manhole', 4.5, 5.5),)}, 2, None, 0.3),
        ({'ribs': 10 / 101}, 0.3198, 0.3198, 0.3198),
    ],
)
def test_the_wall_is_where_the_pipework_says(pipework, top, side, bottom):
    ranges = ranges_at(wall_of(**pipework), 5)
    assert ranges[[0, 180]] == pytest.approx([top, bottom], abs=0.002)
    assert side is None or ranges[90] == pytest.approx(side, abs=0.002)


def test_silt_takes_a_segment_of_the_circle_and_water_mirrors_slanting_beams():
    silt, water = wall_of(**along('silt', 0.15)), wall_of(**along('water', 0.15))
    segment = (math.tau / 3 - math.sin(math.tau / 3)) / math.tau
    assert silt.profile(np.array([5.0, 11])).section_lost == pytest.approx([100 * segment, 0], 1e-3)
    assert ranges_at(silt, 5)[150] == pytest.approx(0.15 / math.cos(math.pi / 6), abs=0.001)
    assert ranges_at(water, 5)[150] == np.inf


def test_joints_are_grooves_at_their_stations():
    wall = wall_of(joints=2)
    assert list(Pipework(joints=2).joint_stations(5)) == [2, 4]
    means = [ranges_at(wall, station).mean() for station in (1.9, 2, 3, 4)]
    assert means == pytest.approx([0.3, 0.31, 0.3, 0.31], abs=0.001)


def test_in_a_bend_the_odometry_turns_and_a_beam_ahead_meets_the_outer_wall():
    wall = wall_of(stretches=(Stretch('bend', 0, 5 * math.pi, 90),))
    *_, last = wall.poses(np.array([0, 5 * math.pi]))
    assert (last.x, last.y, last.yaw) == pytest.approx((10, 10, math.pi / 2), abs=0.01)
    ahead = wall.cast(1.0, 0j, np.ones(1), np.zeros(1, complex), 12)
    assert ahead[0] == pytest.approx(math.sqrt(10.3**2 - 10**2), rel=0.02)


def test_plain_pipework_gives_the_ranges_of_the_cylinder_plus_the_bias():
    plain, built = (
        np.array([sweep.scan.ranges for sweep in Drive(1, 300, noise=0, **drive).sweeps()])
        for drive in ({}, {'pipework': Pipework(), 'bias': 0.005})
    )
    seen = np.isfinite(plain) & np.isfinite(built)
    assert seen.mean() > 0.97
    assert np.mean(np.abs(built[seen] - plain[seen] - 0.005) < 0.0015) > 0.99


@pytest.mark.parametrize('lidar', [Lidar3D(mounting=(0, 90, 0)), Lidar3D('rosette')])
def test_a_cloud_shows_an_intrusion_at_its_place(lidar):
    ahead = 0.7 if lidar.pattern == 'rosette' else 0
    defect = Defect('intrusion', 0.9 + ahead, 0.2, 0.1, math.pi / 2, 0.6)
    sound, damaged = (
        next(Drive(2, noise=0).clouds(lidar, defects, np.array([1.0]))).scan.points
        for defects in ([], [defect])
    )
    moved = lidar.rotation.apply(damaged[np.linalg.norm(damaged - sound, axis=1) > 0.05])
    assert np.median(moved, axis=0) == pytest.approx([ahead, -0.2, 0], abs=0.12)
