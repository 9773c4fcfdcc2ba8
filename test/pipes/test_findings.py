import math
from dataclasses import replace

import numpy as np
import pytest

from oisvm_place import PipeInspector
from oisvm_place.sensors.pose import Pose
from oisvm_place.simulation.pipe import Defect, Drive

RADIUS = 0.3


def lost_by_geometry(defect):
    angles = np.linspace(0, math.tau, 3600, endpoint=False)
    wall = np.minimum(defect.wall(RADIUS, defect.depth, angles), RADIUS)
    return 100 * (1 - np.mean(wall**2) / RADIUS**2)


@pytest.mark.parametrize(
    ('kind', 'arc', 'depth'),
    [
        ('deposit', 90, 0.05),
        ('intrusion', 20, 0.05),
        ('hole', 30, -0.05),
        ('void', 30, math.nan),
        ('ring', 360, 0.045),
        ('joint', 360, 0.05),
        ('deformation', 360, 0.05),
    ],
)
def test_a_finding_has_the_place_and_size_of_its_defect(inspector, play, kind, arc, depth):
    defect = Defect(kind, 1.2, 0.24, 0.05, math.radians(120), math.radians(arc))
    play(inspector, Drive(5, 120).sweeps([defect]))
    [finding] = inspector.findings
    assert (finding.label, finding.unit, finding.clock_reference) == ('unclassified', 'm', 'sensor')
    assert (finding.start, finding.end) == pytest.approx((1.2, 1.44), abs=0.05)
    assert finding.depth == pytest.approx(depth, abs=0.012, nan_ok=True)
    assert finding.section_lost == pytest.approx(lost_by_geometry(defect), abs=1.5)
    if kind == 'ring':
        assert finding.arc == 360
    elif kind == 'deformation':
        assert finding.clock % 6 == pytest.approx(4, abs=0.5)
        assert finding.ovality == pytest.approx(100 * 0.05 / RADIUS, abs=2)
    else:
        assert finding.clock == pytest.approx(4, abs=0.5)
    if arc < 360:
        assert finding.arc == pytest.approx(arc, rel=0.3)


def test_a_second_pass_in_reverse_is_the_same_finding(inspector, play):
    there = np.arange(100) * 0.02
    defect = Defect('intrusion', 1.2, 0.15, 0.08, 1.0, 0.4)
    states = play(inspector, Drive(5).sweeps([defect], np.append(there, there[::-1])))
    [finding] = inspector.findings
    assert (finding.id, finding.passes) == (1, 2)
    assert states[-1].distance == pytest.approx(0)


def test_distance_follows_the_heading_through_a_reset_of_the_odometry(inspector, scene, play):
    sweeps = [
        replace(sweep, pose=Pose(7.0, -0.02 * number + 50 * (number >= 30), -math.pi / 2, 'odom'))
        for number, sweep in enumerate(scene(60))
    ]
    assert play(inspector, sweeps)[-1].distance == pytest.approx(0.02 * 59)


def test_without_odometry_distance_is_seconds(inspector, scene, bump, play):
    play(inspector, (replace(sweep, pose=None) for sweep in scene(inward=bump())))
    [finding] = inspector.findings
    assert finding.unit == 's'
    assert (finding.start, finding.end) == pytest.approx((6.0, 6.9))


def test_stamps_of_zero_work(inspector, scene, bump, play):
    play(inspector, (replace(sweep, stamp=0.0) for sweep in scene(inward=bump())))
    assert [finding.start for finding in inspector.findings] == pytest.approx([1.2])


def test_a_bag_that_loops_passes_the_same_finding_again(inspector, scene, bump, play):
    play(inspector, 2 * list(scene(inward=bump())))
    assert [finding.passes for finding in inspector.findings] == [2]


@pytest.mark.parametrize(
    ('settings', 'roll', 'hours', 'reference'),
    [
        ({}, None, 2, 'sensor'),
        ({'up_angle': 360}, None, 2, 'mounting'),
        ({'up_angle': -90}, None, 5, 'mounting'),
        ({'sensor_faces': 'backward'}, None, 10, 'sensor'),
        ({}, math.pi / 6, 3, 'sensor'),
        ({'up_angle': 360}, math.pi / 6, 3, 'imu'),
        ({'sensor_faces': 'backward'}, math.pi / 6, 11, 'sensor'),
    ],
)
def test_twelve_oclock_comes_from_what_is_known(
    scene, bump, play, settings, roll, hours, reference
):
    with PipeInspector(**settings) as inspector:
        play(inspector, (replace(sweep, roll=roll) for sweep in scene(80, inward=bump())))
        [finding] = inspector.findings
    assert finding.clock == pytest.approx(hours, abs=0.3)
    assert finding.clock_reference == reference


@pytest.mark.parametrize(('first', 'scans'), [(0, 10), (60, 1), (20, 150), (190, 10)])
def test_a_defect_of_any_length_and_place_is_one_finding(
    inspector, scene, bump, play, first, scans
):
    play(inspector, scene(200, inward=bump(first, scans)))
    [finding] = inspector.findings
    ends = 0.02 * first, 0.02 * (first + scans - 1)
    assert (finding.start, finding.end) == pytest.approx(ends, abs=0.05)


def test_a_blockage_of_a_third_of_the_wall_is_measured_against_the_rest(inspector, scene, play):
    play(inspector, scene(80, inward=lambda n, angles: 0.2 * (60 <= n < 70) * (abs(angles) < 1.2)))
    [finding] = inspector.findings
    assert finding.depth == pytest.approx(0.2, abs=0.02)
    assert finding.arc == pytest.approx(137, abs=15)


def test_a_nominal_diameter_shows_a_ring_that_never_ends(scene, play):
    with PipeInspector(nominal_diameter=0.66) as inspector:
        play(inspector, scene(40))
        [finding] = inspector.findings
    assert finding.section_lost == pytest.approx(100 * (1 - (0.6 / 0.66) ** 2), abs=1.5)


def test_a_wall_within_the_tolerance_is_sound_however_exact_the_sensor(scene, bump, play):
    for tolerance, findings in ((1, 1), (3, 0)):
        with PipeInspector(tolerance=tolerance) as inspector:
            play(inspector, scene(80, inward=bump(depth=0.006), noise=0.0005))
            assert len(inspector.findings) == findings


def test_each_finding_is_announced_once_and_only_the_latest_are_kept(scene, bump, play):
    bumps = [bump(first) for first in (20, 50, 80)]
    with PipeInspector(max_findings=2) as inspector:
        announced = []
        for sweep in scene(inward=lambda *place: sum(each(*place) for each in bumps)):
            play(inspector, [sweep], finish=False)
            announced += inspector.updates()
        assert [finding.id for finding in announced] == [1, 2, 3]
        assert [finding.id for finding in inspector.findings] == [2, 3]
