import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.features import Scan
from oisvm_place.pipes.geometry._profile import FEATURES, Wall
from oisvm_place.pipes.geometry.blind import sectors_between
from oisvm_place.pipes.geometry.profile import Profiler, View
from oisvm_place.pipes.geometry.section import cut, raw_ranges

PLAIN = runpy.run_path(str(Path(__file__).parents[2] / 'benchmarks' / 'pipe_peer.py'))
CLEAR = np.zeros(180, bool)


def scan_of(radius=0.3, offset=0.1j, roll=0.0, beams=360, noise=0.004, dent=0.2, seed=0):
    """A wall with a smooth dent. The offset and the dent's depth are shares of the radius."""
    around = np.linspace(-np.pi, np.pi, 5000)
    wall = radius * (1 - dent * np.exp(-((around / 0.2) ** 2))) * np.exp(1j * around)
    seen = (wall - offset * radius) * np.exp(-1j * roll)
    step = 2 * np.pi / beams
    ranges = np.interp(step * np.arange(beams), np.angle(seen), np.abs(seen), period=2 * np.pi)
    return Scan(ranges + np.random.default_rng(seed).normal(0, noise, beams), 0.0, step)


def points_of(scan):
    return scan.ranges * np.exp(1j * scan.angle_increment * np.arange(len(scan.ranges)))


def features_of(scan):
    profiler, view = Profiler(), View(CLEAR)
    return profiler(scan, view, 0.02).features


scans = st.builds(
    scan_of,
    radius=st.floats(0.2, 1),
    offset=st.complex_numbers(max_magnitude=0.3),
    roll=st.floats(-3, 3),
    beams=st.integers(200, 1500),
    dent=st.floats(-0.2, 0.2),
    seed=st.integers(0, 99),
)


@given(scans)
def test_the_section_is_that_of_the_plain_formulas(scan):
    section, points = cut(scan, CLEAR), points_of(scan)
    center, radius = PLAIN['circle'](points)
    assert abs(section.center - center) < 0.002
    assert section.radius == pytest.approx(radius, abs=0.002)
    assert section.noise == pytest.approx(0.004, rel=0.3)

    spokes = points - section.center
    residuals = PLAIN['without_strays'](np.abs(spokes) - section.radius, 3 * section.noise)
    np.testing.assert_allclose(section.residuals, residuals, atol=1e-5)
    turns = np.exp(2j * np.pi * section.bearings / 180)
    np.testing.assert_allclose(turns, spokes / np.abs(spokes), atol=1e-4)


@given(scans)
def test_a_first_scans_features_are_those_of_the_plain_formulas(scan):
    section = cut(scan, CLEAR)
    beams = section.residuals, section.bearings
    plain = PLAIN['features'](*beams, section.radius, section.noise, len(scan.ranges))
    features, blind = np.empty(FEATURES), CLEAR.view(np.uint8)
    sizes = section.radius, section.noise, 0.01
    Wall().measure(*beams, section.fan.sectors, blind, True, *sizes, features)
    np.testing.assert_allclose(features[:12], plain, atol=1e-6)


@pytest.mark.parametrize(
    'change',
    [
        {'offset': -0.3 + 0.2j},
        {'roll': 2.0},
        {'beams': 1073},
        {'radius': 0.9},
        {'noise': 0.001},
    ],
)
def test_features_ignore_the_sensor_and_the_pipes_size(change):
    usual, changed = features_of(scan_of()), features_of(scan_of(**change))
    other_defects = [features_of(scan_of(dent=dent)) for dent in (0, -0.2)]
    nearest_other = min(np.linalg.norm(usual - other) for other in other_defects)
    assert np.linalg.norm(usual - changed) < 0.25 * nearest_other


@pytest.mark.parametrize('noise', [0.002, 0.008, 0.016])
def test_a_sound_wall_has_no_departure_at_any_noise(noise):
    features = features_of(scan_of(dent=0, noise=noise))
    assert features[-1] == 0
    assert features.max() < 0.5


def test_raw_ranges_are_one_for_each_degree_with_gaps_filled():
    degrees = np.arange(-180, 180, 0.5)
    ranges = 1 + 0.1 * np.sin(np.radians(degrees))
    ranges[100:104] = np.nan
    raw = raw_ranges(Scan(ranges, -np.pi, np.radians(0.5)))
    np.testing.assert_allclose(raw, 1 + 0.1 * np.sin(np.radians(np.arange(360))), atol=1e-4)


def test_a_masked_arc_may_cross_zero():
    assert np.flatnonzero(sectors_between([-3, 3, 91, 93])).tolist() == [0, 1, 45, 46, 178, 179]
