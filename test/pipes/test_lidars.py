"""What LiDARs really send."""

from dataclasses import replace

import numpy as np
import pytest

from oisvm_place import PipeInspector
from oisvm_place.errors import InputError
from oisvm_place.features import Scan
from oisvm_place.limits import MAX_BEAMS
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.pose import Pose


def rescanned(sweeps, change):
    return [replace(sweep, scan=change(sweep.scan)) for sweep in sweeps]


def assert_only_the_bump(inspector, start=1.2, noise=0.008):
    [finding] = inspector.findings
    assert (finding.start, finding.end) == pytest.approx((start, start + 0.18))
    assert finding.clock == pytest.approx(2, abs=0.3)
    assert finding.depth == pytest.approx(0.05, abs=noise + 0.002)
    assert finding.diameter == pytest.approx(0.6, rel=0.01)


@pytest.mark.parametrize('beams', [(918, 1073, 719), (90,), (3200,)])
def test_any_beam_count_works_even_if_it_varies(inspector, scene, bump, play, beams):
    play(inspector, scene(inward=bump(), beams=beams))
    assert_only_the_bump(inspector)


@pytest.mark.parametrize('noise', [0, 0.001, 0.02])
def test_any_noise_level_works(inspector, scene, bump, play, noise):
    play(inspector, scene(inward=bump(), noise=noise))
    assert_only_the_bump(inspector, noise=noise)


@pytest.mark.parametrize(
    ('scan', 'cause'),
    [
        (Scan(np.empty(0), 0, 0.01), 'no row of ranges'),
        (Scan(np.ones((2, 180)), 0, 0.01), 'no row of ranges'),
        (Scan(np.full(360, np.inf), 0, 0.0174), 'no return'),
        (Scan(np.ones(360), 0, 1.0), 'radians'),
        (Scan(np.ones(360), 0, 0.0), 'not one sweep'),
        (Scan(np.ones(360), np.nan, 0.0174), 'not one sweep'),
        (Scan(np.ones(MAX_BEAMS + 1), 0, 1e-5), 'past the limit'),
    ],
)
def test_an_unusable_scan_is_refused_and_the_next_works(inspector, scene, bump, play, scan, cause):
    with pytest.raises(InputError, match=cause):
        inspector.observe(scan, 99.9)
    play(inspector, scene(inward=bump()))
    assert_only_the_bump(inspector)


def clockwise(scan):
    last = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    step = -scan.angle_increment
    return replace(scan, ranges=scan.ranges[::-1], angle_min=last, angle_increment=step)


def from_zero(scan):
    return replace(scan, ranges=np.roll(scan.ranges, -180), angle_min=0.0)


def no_return_as(value, **limits):
    return lambda s: replace(s, ranges=np.where(np.isinf(s.ranges), value, s.ranges), **limits)


def read_only(scan):
    return replace(scan, ranges=np.broadcast_to(scan.ranges.astype(float), scan.ranges.shape))


@pytest.mark.parametrize(
    'change',
    [
        clockwise,
        from_zero,
        read_only,
        no_return_as(np.nan),
        no_return_as(-np.inf),
        no_return_as(0, range_min=0.0),
        no_return_as(13.0),
        no_return_as(np.finfo(np.float32).max, range_max=0.0),
    ],
)
def test_each_way_to_write_a_scan_gives_the_same_result(inspector, scene, bump, play, change):
    sweeps = list(scene(inward=bump()))
    plain = play(inspector, sweeps)
    inspector.restart()
    states = play(inspector, rescanned(sweeps, change))
    assert [state.label for state in states] == [state.label for state in plain]
    np.testing.assert_allclose([s.diameter for s in states], [s.diameter for s in plain], atol=1e-3)
    assert_only_the_bump(inspector)


def test_a_last_beam_that_repeats_the_first_changes_nothing(inspector, scene, bump, play):
    def closed(scan):
        return replace(scan, ranges=np.append(scan.ranges, scan.ranges[0]))

    play(inspector, rescanned(scene(inward=bump()), closed))
    assert_only_the_bump(inspector)


def below(value):
    def change(scan):
        return replace(scan, ranges=np.where(abs(np.arange(360) - 180) > 150, value, scan.ranges))

    return change


@pytest.mark.parametrize(
    ('setup', 'change'),
    [
        pytest.param({'field': 270}, replace, id='270 degrees'),
        pytest.param({}, below(0.08), id='body'),
    ],
)
def test_what_hides_the_bottom_is_blind_and_no_defect(inspector, scene, bump, play, setup, change):
    states = play(inspector, rescanned(scene(inward=bump(), **setup), change))
    assert_only_the_bump(inspector)
    assert np.isnan(states[-1].wall[85:95]).all()
    assert np.isfinite(states[-1].wall[:30]).all()


@pytest.mark.parametrize(('level', 'field'), [(0.04, 360), (0.2, 360), (0.15, 270)])
def test_a_floor_is_measured_and_hides_nothing(inspector, scene, bump, play, level, field):
    states = play(inspector, scene(inward=bump(), water=lambda _: level, field=field))
    assert [state.level for state in states[10:]] == pytest.approx([level] * 110, abs=0.015)
    *floors, defect = sorted(inspector.findings, key=lambda finding: finding.start)
    assert [floor.shape for floor in floors] == ['sediment'] * (level > 0.06)
    assert (defect.start, defect.end) == pytest.approx((1.2, 1.38))


def test_shallow_dark_water_further_on_is_no_hole(inspector, scene, bump, play):
    sweeps = list(scene(160, inward=bump(130)))
    states = play(inspector, sweeps[:40] + rescanned(sweeps[40:], below(np.inf)))
    assert_only_the_bump(inspector, 2.6)
    assert states[-1].level == pytest.approx(0.045, abs=0.015)


def test_a_defect_where_dark_water_begins_is_kept(inspector, scene, bump, play):
    sweeps = list(scene(160, inward=bump(60)))
    play(inspector, sweeps[:40] + rescanned(sweeps[40:], below(np.inf)))
    [finding] = inspector.findings
    assert finding.clock == pytest.approx(2, abs=0.3)


def test_a_floor_further_on_is_one_finding_to_its_end(inspector, scene, bump, play):
    play(inspector, scene(330, inward=bump(300), water=lambda number: 0.08 * (number >= 40)))
    floor, defect = inspector.findings
    assert (floor.start, floor.end, floor.clock) == pytest.approx((0.8, 6.6, 6), abs=0.3)
    assert (defect.start, defect.clock) == pytest.approx((6, 2), abs=0.3)


@pytest.mark.parametrize('copies', [2, 4])
def test_a_driver_that_repeats_each_range_gives_the_same_finding(
    inspector, scene, bump, play, copies
):
    def repeated(scan):
        step = scan.angle_increment / copies
        return replace(scan, ranges=np.repeat(scan.ranges, copies), angle_increment=step)

    play(inspector, rescanned(scene(300, inward=bump()), repeated))
    assert_only_the_bump(inspector)


def test_noise_that_is_larger_on_one_side_is_no_defect(inspector, scene, bump, play):
    random = np.random.default_rng(1)

    def noisier(scan):
        return replace(scan, ranges=scan.ranges + np.pad(random.normal(0, 0.016, 50), (0, 310)))

    states = play(inspector, rescanned(scene(600, inward=bump(560)), noisier))
    assert sum(state.defective for state in states[100:560]) <= 2
    assert [finding.scans for finding in inspector.findings] == [10]


def test_two_stray_returns_side_by_side_are_no_finding(inspector, scene, play):
    sweeps = list(scene(noise=0.002))
    for number in range(20, 120, 10):
        sweeps[number].scan.ranges[3 * number : 3 * number + 2] += 0.1
    play(inspector, sweeps)
    assert inspector.findings == []


def test_a_masked_sector_is_ignored(scene, bump, play):
    with PipeInspector(blind_sectors=[30, 100]) as inspector:
        states = play(inspector, scene(inward=bump()))
        assert inspector.findings == []
    assert np.isnan(states[65].wall[30])


@pytest.mark.parametrize(('name', 'scans'), [('neato-ros2', 357), ('rplidar-a2-ros1.bag', 1319)])
def test_real_scans_of_rooms_are_not_in_a_pipe(inspector, play, data, name, scans):
    states = play(inspector, open_recording(data / 'bags' / name).sweeps())
    assert [state.label for state in states] == ['not in a pipe'] * scans
    assert inspector.findings == []


@pytest.mark.parametrize('sides', [(3.0, 3.0), (2.0, 40.0), (4.0, 5.0)])
@pytest.mark.parametrize('speed', [0, 0.01])
def test_a_room_or_a_corridor_is_not_a_pipe(inspector, sides, speed):
    angles, random = np.radians(np.arange(360) + 0.5), np.random.default_rng(0)
    for number in range(80):
        ahead = sides[1] / 2 - speed * number * np.sign(np.cos(angles))
        ranges = np.minimum(ahead / abs(np.cos(angles)), sides[0] / 2 / abs(np.sin(angles)))
        scan = Scan(ranges + random.normal(0, 0.008, 360), angles[0], np.radians(1), 0.1, 12)
        state = inspector.observe(scan, number / 10, Pose(speed * number, 0, 0, 'odom'))
        assert state.label == 'not in a pipe' and state.unmeasured
    assert np.isnan(state.diameter)


def test_after_a_manhole_the_next_pipe_has_its_own_diameter(inspector, scene, play):
    def wider(scan):
        return replace(scan, ranges=3 * scan.ranges)

    sweeps = list(scene())
    states = play(inspector, sweeps[:50] + rescanned(sweeps[50:], wider))
    assert states[52].label == 'not in a pipe'
    assert states[-1].label == 'healthy'
    assert states[-1].diameter == pytest.approx(1.8, rel=0.01)


def test_random_ranges_never_give_a_healthy_pipe(inspector):
    random = np.random.default_rng(0)
    for stamp in range(200):
        count = int(random.integers(1, 500))
        ranges = random.uniform(0.1, 3, count)
        assert inspector.observe(Scan(ranges, 0, 2 * np.pi / count), stamp).label != 'healthy'
