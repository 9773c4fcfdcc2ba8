"""Pipes as they are built: what is measured along them, and what belongs to them."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from oisvm_place import PipeInspector
from oisvm_place.pipes.scan_reader import ScanReader
from oisvm_place.sensors.pose import Pose
from oisvm_place.simulation.pipe import Defect, Drive
from oisvm_place.simulation.pipe_wall import Pipework, Stretch

ROOT = Defect('intrusion', 4.5, 0.15, 0.08, 1.0, 0.4)


@cache
def simulated(drive, defects=None, scans=None):
    return list(drive.sweeps(defects, scans and np.arange(scans) * 0.02))


@pytest.fixture
def survey(play):
    """Return the states, the findings and the features of 8 m of 600 mm pipe."""

    def survey(*stretches, defects=(), settings=None, bias=0.0, seed=0, **pipework):
        pipework = Pipework(**{'joints': 2.0, **pipework}, stretches=stretches)
        drive = Drive(seed, noise=0.003, bias=bias, pipework=pipework)
        with PipeInspector(up_angle=360, **settings or {}) as inspector:
            states = play(inspector, simulated(drive, tuple(defects), 400))
            return states, inspector.findings, inspector.features

    return survey


def test_joints_in_an_oval_pipe_are_features_and_no_findings(survey):
    states, findings, features = survey(ovality=3)
    assert findings == []
    assert [feature.kind for feature in features] == ['joint'] * 3
    assert [feature.start for feature in features] == pytest.approx([2, 4, 6], abs=0.06)
    assert all(1 < state.ovality < 3.6 for state in states[10:])


def test_ribs_are_one_feature(survey):
    _, findings, features = survey(joints=0, ribs=0.068)
    assert findings == []
    assert [feature.kind for feature in features] == ['ribs']


def test_rings_of_deposit_are_no_ribs_and_do_not_hide_a_faint_one_after_them(survey):
    gross = [Defect('ring', start, 0.3, 0.06) for start in (2.0, 2.6, 3.2, 3.8)]
    _, findings, features = survey(defects=[*gross, Defect('ring', 4.6, 0.1, 0.012)], joints=0)
    assert features == []
    assert [f.start for f in findings] == pytest.approx([2.0, 2.6, 3.2, 3.8, 4.6], abs=0.08)


def test_the_diameter_is_true_and_two_surveys_agree(survey):
    first, second = (np.mean([s.diameter for s in survey(seed=seed)[0]]) for seed in (1, 2))
    assert first == pytest.approx(0.6, rel=0.005)
    assert second == pytest.approx(first, rel=0.0012)


@pytest.mark.parametrize(('shape', 'height'), [('egg', 0.9), ('box', 0.48), ('horseshoe', None)])
def test_other_shapes_need_no_setting(survey, shape, height):
    states, [finding], _ = survey(shape=shape, defects=[ROOT])
    assert states[-1].shape == (shape if height else 'measured')
    assert states[-1].width == pytest.approx(0.6, rel=0.02)
    assert not height or states[-1].height == pytest.approx(height, rel=0.02)
    assert finding.start == pytest.approx(ROOT.start, abs=0.05)


@pytest.mark.parametrize(
    ('kind', 'size', 'start', 'shape', 'measure'),
    [
        ('deflection', 9, 3, 'deformation', 'ovality'),
        ('deflection', 30, -1, 'deformation', 'ovality'),
        ('silt', 0.15, -1, 'sediment', 'level'),
        ('water', 0.12, 3, 'water', 'level'),
        ('lining', 0.03, 3, 'lining', 'lining'),
        ('wall loss', 0.025, 3, 'wall loss', 'wall_loss'),
    ],
)
def test_a_long_defect_is_measured_to_its_end_and_hides_no_other(
    survey, kind, size, start, shape, measure
):
    states, findings, _ = survey(Stretch(kind, start, 9, size), defects=[ROOT])
    assert getattr(states[-1], measure) == pytest.approx(size, rel=0.1)
    [long] = [finding for finding in findings if finding.shape == shape]
    assert (long.start, long.end) == pytest.approx((max(start, 0), 8), abs=0.5)
    [local] = [finding for finding in findings if finding is not long]
    assert (local.start, local.depth) == pytest.approx((ROOT.start, ROOT.depth), abs=0.03)


def test_wall_loss_over_half_of_the_wall_is_one_finding_of_its_depth(survey):
    _, [finding], _ = survey(Stretch('wall loss', 3, 9, 0.025))
    assert (finding.shape, finding.depth) == ('wall loss', pytest.approx(-0.025, rel=0.15))


@pytest.mark.parametrize('up_angle', [0, 360])
def test_thin_silt_is_measured_and_hides_no_defect(play, up_angle):
    drive = Drive(
        118, 550, pipework=Pipework(stretches=(Stretch('silt', 11 / 3, 22 / 3, 0.03, 1),))
    )
    with PipeInspector(up_angle=up_angle) as inspector:
        states = play(inspector, simulated(drive))
        starts = [finding.start for finding in inspector.findings]
    assert starts == pytest.approx([defect.start for defect in drive.defects()], abs=0.15)
    levels = [state.level for state in states if 5.3 < state.distance < 6.3]
    assert min(levels) > 0.02
    assert np.mean(levels) == pytest.approx(0.03, rel=0.1)


@pytest.mark.parametrize('level', [0.04, 0.1])
def test_a_displaced_joint_in_silt_is_found_whichever_way_it_steps(survey, level):
    joints = [Defect('joint', 2.3 + 1.4 * n, 0.2, 0.03, n * np.pi / 2) for n in range(4)]
    _, findings, _ = survey(Stretch('silt', 0.5, 9, level, 1), defects=joints, ovality=1.5)
    steps = [finding for finding in findings if finding.shape != 'sediment']
    assert [step.shape for step in steps] == ['step'] * 4
    assert [step.start for step in steps] == pytest.approx([j.start for j in joints], abs=0.05)
    assert [step.depth for step in steps] == pytest.approx([0.03] * 4, abs=0.006)


@pytest.mark.parametrize(('diameter', 'noise'), [(0.34, 0.006), (0.375, 0.01)])
def test_a_noisy_sensor_near_its_least_range_finds_only_what_is_there(play, diameter, noise):
    defects = [Defect('joint', 3, 0.2, 0.045, 1.5), Defect('hole', 5, 0.2, 0.06, 1.0, 0.5)]
    drive = Drive(10, diameter=diameter, noise=noise, pipework=Pipework(joints=2, ovality=1))
    sweeps = drive.sweeps(defects, np.arange(400) * 0.02)
    with PipeInspector(up_angle=360) as inspector:
        states = play(inspector, (replace(s, scan=replace(s.scan, range_min=0.15)) for s in sweeps))
        assert [f.start for f in inspector.findings] == pytest.approx([3, 5], abs=0.06)
    assert np.median([state.diameter for state in states]) == pytest.approx(diameter, rel=0.01)


def test_a_depth_is_true_within_its_stated_error(survey):
    defects = [
        Defect('intrusion', 1.2, 0.12, 0.04, 5.8, 0.35),
        Defect('joint', 2.6, 0.2, 0.03, 1.5),
        Defect('hole', 4.5, 0.2, 0.06, 1.7, 0.3),
        Defect('deposit', 6.5, 0.4, 0.06, 1.4, 1.4),
    ]
    for seed in (1, 2):
        _, findings, _ = survey(defects=defects, seed=seed)
        for finding, defect in zip(findings, defects, strict=True):
            assert abs(abs(finding.depth) - defect.depth) < 2.5 * finding.depth_error < 0.007


def test_an_unknown_ovality_is_nan_whatever_errno_was_left(inspector, scene):
    [sweep] = scene(1, field=170)
    profile = ScanReader(inspector.settings).read(sweep.scan, sweep.stamp, None, None).profile
    math.exp(-1000)  # It underflows, and leaves ERANGE.
    assert math.isnan(profile.ovality)


def test_a_long_finding_is_published_while_it_is_open(inspector, scene, play):
    published = []
    for sweep in scene(150, inward=lambda n, angles: 0.03 * (n > 50) * np.cos(2 * angles)):
        play(inspector, [sweep], finish=False)
        published += inspector.updates()
    inspector.finish()
    published += inspector.updates()
    assert {finding.id for finding in published} == {1}
    assert [finding.open for finding in published] == [True, True, True, False]


@pytest.mark.parametrize('kind', ['manhole', 'bend'])
def test_a_manhole_and_a_bend_are_features(survey, kind):
    _, findings, features = survey(Stretch(kind, 4.2, 5.4, 45), joints=0)
    assert findings == []
    [feature] = features
    assert feature.kind == kind
    assert 4 < (feature.start + feature.end) / 2 < 5.8


def test_a_range_bias_is_no_defect_and_can_be_calibrated_away(survey):
    _, findings, _ = survey(bias=0.004, settings={'nominal_diameter': 0.6})
    assert findings == []
    states, _, _ = survey(bias=0.004, settings={'range_offset': -0.004})
    assert states[-1].width == pytest.approx(0.6, abs=0.002)


def test_an_intrusion_inside_the_least_range_has_a_lower_bound(inspector, scene, bump, play):
    sweeps = scene(inward=bump(depth=0.2), noise=0.002)
    play(inspector, (replace(s, scan=replace(s.scan, range_min=0.2)) for s in sweeps))
    [finding] = inspector.findings
    assert finding.at_least
    assert 0.05 < finding.depth < 0.2


def test_a_finding_taught_as_healthy_becomes_a_feature(inspector, scene, bump, play):
    play(inspector, scene(inward=bump()))
    inspector.correct('healthy', finding=1).result()
    [feature] = inspector.features
    assert (feature.kind, feature.start) == ('healthy', pytest.approx(1.2))


def test_a_way_back_with_slipped_odometry_passes_the_same_finding(inspector, scene, bump, play):
    there = list(scene(400, inward=bump(), noise=0.003))
    back = [
        replace(sweep, stamp=140 + n / 10, pose=Pose(7.98 - 0.0191 * n, 0, 0, 'odom'))
        for n, sweep in enumerate(reversed(there))
    ]
    play(inspector, there + back)
    [finding] = inspector.findings
    assert (finding.passes, finding.start, finding.end) == pytest.approx((2, 1.2, 1.38))


def test_findings_stay_apart_while_odometry_is_lost(inspector, scene, bump, play):
    bumps = [bump(first) for first in (60, 100, 170)]
    sweeps = scene(200, inward=lambda *place: sum(each(*place) for each in bumps))
    lost = [replace(s, pose=None) if 50 < n < 150 else s for n, s in enumerate(sweeps)]
    states = play(inspector, lost)
    assert [state.odometry_lost for state in states[40::60]] == [False, True, False]
    assert [f.start for f in inspector.findings] == pytest.approx([1.2, 2, 3.4], abs=0.1)
