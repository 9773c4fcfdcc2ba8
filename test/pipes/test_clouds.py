"""Clouds of simulated 3D LiDARs, against the truth of their pipes."""

import csv
import math
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oisvm_place import PipeInspector, Pose
from oisvm_place.cli.main import main
from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.labels import NOT_IN_A_PIPE
from oisvm_place.pipes.clouds import _outline
from oisvm_place.pipes.clouds.slicer import sections
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.recording import open_recording
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.simulation.pipe import Defect, Drive
from oisvm_place.simulation.pipe_lidar import Lidar3D
from oisvm_place.simulation.pipe_wall import Pipework, Stretch

AXIAL, UPRIGHT = Lidar3D(mounting=(180, -90, 0)), Lidar3D()  # The first has x up and z ahead.
LIDARS = {
    'axial': AXIAL,
    'upright': UPRIGHT,
    'askew': Lidar3D(mounting=(110, 40, 70), field_of_view=90),
    'ahead': Lidar3D('rosette'),
    'behind': Lidar3D('rosette', mounting=(30, 0, 180)),
}
INTRUSION = Defect('intrusion', 1.6, 0.15, 0.08, math.pi / 3, 0.4)  # At two o'clock.


@cache
def clouds(lidar, step=0.04):
    drive = Drive(1, noise=0.003, pipework=Pipework(joints=1.2, ovality=1))
    return list(drive.clouds(lidar, [INTRUSION], np.arange(0, 2.8, step)))


def changed(sweeps, change):
    return [replace(each, scan=Cloud.of(change(each.scan.points))) for each in sweeps]


def inspected(sweeps, **settings):
    with PipeInspector(**settings) as inspector:
        states = [inspector.observe(s.scan, s.stamp, s.pose, s.roll) for s in sweeps]
        inspector.finish()
        return states, inspector.findings


def assert_only_the_intrusion(findings):
    (finding,) = findings
    assert finding.start == pytest.approx(1.6, abs=0.2)
    assert finding.end == pytest.approx(1.75, abs=0.3)
    assert finding.clock == pytest.approx(2, abs=0.4)
    assert finding.depth == pytest.approx(0.08, abs=0.015)


@pytest.mark.parametrize('name', LIDARS)
def test_every_mounting_and_pattern_finds_the_defect_once_at_its_place(name):
    states, findings = inspected(clouds(LIDARS[name]))
    assert_only_the_intrusion(findings)
    assert np.nanmedian([state.diameter for state in states]) == pytest.approx(0.6, rel=0.005)
    assert findings[0].clock_reference == 'imu'


@pytest.mark.parametrize('name', ['axial', 'upright', 'ahead'])
def test_the_usual_mountings_need_no_transform(name):
    assert_only_the_intrusion(inspected(changed(clouds(LIDARS[name]), np.array))[1])


def test_a_setting_says_that_the_sensor_looks_back():
    level = Rotation.from_euler('x', LIDARS['behind'].mounting[0], degrees=True)
    sweeps = changed(clouds(LIDARS['behind']), lambda points: points @ level.as_matrix().T)
    assert_only_the_intrusion(inspected(sweeps, sensor_faces='backward')[1])


@pytest.mark.parametrize(
    ('kind', 'lidar'), [('manhole', AXIAL), ('manhole', UPRIGHT), ('bend', UPRIGHT)]
)
def test_water_at_a_manhole_or_a_bend_gives_no_other_finding(kind, lidar):
    stretches = Stretch(kind, 3, 4.2, 45), Stretch('water', -9, 99, 0.12)
    drive = Drive(0, noise=0.004, pipework=Pipework(stretches=stretches))
    sparse = replace(lidar, points=4800)
    states, findings = inspected(drive.clouds(sparse, [], np.arange(0, 7.5, 0.1)))
    assert {finding.shape for finding in findings} == {'water'}
    assert any(kind in state.unmeasured for state in states)
    assert (states[-1].diameter, states[-1].level) == pytest.approx((0.6, 0.12), abs=0.01)


@pytest.mark.parametrize('seed', range(3))
def test_an_outline_with_gaps_is_resampled_by_linear_interpolation(seed):
    random, middles = np.random.default_rng(seed), (np.arange(64) + 0.5) * math.tau / 64
    angles, ranges = middles + random.normal(0, 0.1, 64), random.uniform(0.2, 0.4, 64)
    seen = random.random(64) < 0.6
    known = _outline.resampled(np.where(seen, ranges * np.exp(1j * angles), np.nan))
    expected = np.interp(middles, angles[seen], ranges[seen], period=math.tau)
    assert known == pytest.approx(expected * np.exp(1j * middles), abs=1e-4)
    edges = np.interp(np.linspace(0, math.tau, 91), middles, np.abs(known), period=math.tau)
    np.testing.assert_allclose(_outline.steps(known, 90), [edges[:-1], np.diff(edges)], atol=1e-9)


def test_a_fast_robot_gets_every_slice_once_and_misses_nothing_between_its_clouds():
    sweeps = clouds(replace(AXIAL, points=28_800, field_of_view=90), 0.4)
    scans = [each.scan for each in sections(sweeps, PipeSettings())]
    distances = np.array([scan.station.distance for scan in scans])
    assert np.diff(distances) == pytest.approx(0.01, abs=0.001)
    hit = distances[[np.nanmin(scan.ranges - scans[0].ranges) < -0.04 for scan in scans]]
    assert np.count_nonzero((hit > 1.58) & (hit < 1.77)) >= 12


def test_standing_still_and_driving_back_count_the_defect_once():
    out = clouds(AXIAL)
    route = [*out[:42], *[out[42]] * 30, *out[43:], *out[::-1]]
    _, findings = inspected([replace(each, stamp=1 + n / 10) for n, each in enumerate(route)])
    assert_only_the_intrusion(findings)
    assert findings[0].passes == 2


def test_without_odometry_each_cloud_is_one_scan():
    sweeps = [replace(each, pose=None) for each in clouds(AXIAL)]
    assert len(list(sections(sweeps, PipeSettings()))) == len(sweeps)
    (finding,) = inspected(sweeps)[1]
    assert (finding.unit, finding.start) == ('s', pytest.approx(4.1, abs=0.2))


def test_missing_returns_and_the_robots_own_mast_are_no_defect():
    random = np.random.default_rng(0)
    missing = np.repeat([[0, 0, 0], [np.nan, 1, 0], [np.inf, 0, 0], [0, 3e38, 0]], 900, axis=0)

    def spoiled(points):
        mast = random.normal([-0.15, 0.05, 0], [0.004, 0.004, 0.02], (300, 3))
        return np.vstack([points, missing, mast])

    assert_only_the_intrusion(inspected(changed(clouds(UPRIGHT), spoiled))[1])


def room(lidar, seed):
    """Return a cloud from somewhere in an empty room, with the sensor low above the floor."""
    random = np.random.default_rng(seed)
    size = random.uniform([3, 3, 2.4], [7, 6, 3])
    sensor = size * random.uniform([0.3, 0.3, 0.08], [0.7, 0.7, 0.15])
    beams = lidar.beams(0)
    rays = (Rotation.from_euler('z', random.uniform(0, 6)) * lidar.rotation).apply(beams)
    ranges = np.min(np.where(rays > 0, size - sensor, sensor) / (np.abs(rays) + 1e-9), axis=1)
    return beams * random.normal(ranges, 0.01)[:, None]


@pytest.mark.parametrize('lidar', [UPRIGHT, LIDARS['askew'], LIDARS['ahead']])
@pytest.mark.parametrize('mounted', [False, True])
def test_a_room_is_not_a_pipe(lidar, mounted):
    rotation = lidar.rotation.as_matrix() if mounted else None
    sweeps = [Sweep(1 + n / 10, Cloud.of(room(lidar, n), rotation)) for n in range(12)]
    states, findings = inspected(sweeps)
    assert {state.label for state in states} == {NOT_IN_A_PIPE} and not findings


@pytest.mark.parametrize(
    'points', [np.zeros((500, 3)), np.ones((500, 3)), np.outer(np.arange(500), [0.01, 0, 0])]
)
def test_a_cloud_with_no_shape_is_not_a_pipe(points):
    assert inspected([Sweep(1, Cloud.of(points))])[0][0].label == NOT_IN_A_PIPE


def test_what_is_no_cloud_is_refused():
    with pytest.raises(InputError, match='x, y and z'):
        inspected([Sweep(1, Cloud.of(np.ones((5, 2))))])


def surveyed(folder, sweeps):
    with BagWriter(folder / 'bag') as bag:
        for sweep in sweeps:
            bag.sweep(sweep)
    assert main(['pipes', 'inspect', str(folder / 'bag'), '--output', str(folder)]) == 0
    return list(csv.DictReader((folder / 'findings.csv').read_text('utf-8-sig').splitlines()))


def test_a_bag_of_clouds_is_inspected_and_a_bad_one_skipped_with_its_cause(tmp_path):
    sweeps = list(clouds(AXIAL))
    sweeps[9] = replace(sweeps[9], scan=Cloud.of(np.empty((0, 3))))
    (finding,) = surveyed(tmp_path, sweeps)
    assert float(finding['start']) == pytest.approx(1.6, abs=0.05)
    assert 'The cloud is empty' in (tmp_path / 'report.html').read_text()


def test_a_bag_with_scans_and_clouds_gives_its_scans_unless_the_clouds_are_chosen(tmp_path):
    with BagWriter(tmp_path / 'bag') as bag:
        bag.sweep(clouds(AXIAL)[0])
        bag.sweep(next(Drive(scans=1).sweeps()))
    assert not isinstance(next(open_recording(tmp_path / 'bag').sweeps()).scan, Cloud)
    assert isinstance(next(open_recording(tmp_path / 'bag', 'points').sweeps()).scan, Cloud)


@pytest.mark.parametrize('view', [0.1, 2.1])
def test_a_real_tunnel_has_its_true_width_and_height(data, tmp_path, view):
    points = np.load(data / 'ringo-tunnel.npz')['points']
    stations, sweeps, sizes = np.unique(points[:, 0]), [], []
    for station in stations.tolist():
        sizes.append(np.ptp(points[points[:, 0] == station, 1:], axis=0))
        cloud = Cloud.of(points[np.abs(points[:, 0] - station) < view] - [station, 0, 1.5])
        sweeps.append(Sweep(100 + station, cloud, None, Pose(station, 0, 0, 'odom')))
    surveyed(tmp_path, sweeps)
    states, _ = inspected(open_recording(tmp_path / 'bag').sweeps())
    measured = np.nanmedian([(state.width, state.height) for state in states], axis=0)
    assert measured == pytest.approx(np.median(sizes, axis=0), rel=0.02)
    assert np.mean([state.seen for state in states]) >= 90
    report = (tmp_path / 'report.html').read_text('utf-8')
    assert int(re.search(r'(\d+)% of the wall above water', report)[1]) >= 90
