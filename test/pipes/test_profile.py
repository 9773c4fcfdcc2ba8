import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from oisvm_place.features import Scan
from oisvm_place.pipes.geometry.blind import sectors_between
from oisvm_place.pipes.geometry.profile import View
from oisvm_place.pipes.geometry.profiler import Profiler
from oisvm_place.pipes.geometry.section import raw_ranges
from oisvm_place.pipes.top import Top


def scan_of(radius=0.3, offset=0.1j, roll=0.0, beams=360, noise=0.004, dent=0.2, seed=0):
    """A wall with a smooth dent. The offset and the dent's depth are shares of the radius."""
    around = np.linspace(-np.pi, np.pi, 5000)
    wall = radius * (1 - dent * np.exp(-((around / 0.2) ** 2))) * np.exp(1j * around)
    seen = (wall - offset * radius) * np.exp(-1j * roll)
    step = 2 * np.pi / beams
    ranges = np.interp(step * np.arange(beams), np.angle(seen), np.abs(seen), period=2 * np.pi)
    return Scan(ranges + np.random.default_rng(seed).normal(0, noise, beams), 0.0, step)


def profile_of(scan):
    return Profiler()(scan, View(np.zeros(180, bool)), Top(0.0, 1, 'mounting'), 0.02, True)


def features_of(scan):
    return profile_of(scan).features


@given(
    st.builds(
        scan_of,
        radius=st.floats(0.2, 1),
        offset=st.complex_numbers(max_magnitude=0.5),
        roll=st.floats(-3, 3),
        beams=st.integers(200, 1500),
        dent=st.sampled_from([0, -0.2, 0.2]),
        noise=st.just(0.002),
        seed=st.integers(0, 99),
    )
)
def test_the_center_and_the_size_are_those_of_a_robust_circle(scan):
    points = scan.ranges * np.exp(1j * scan.angle_increment * np.arange(len(scan.ranges)))
    x, y, radius = least_squares(
        lambda fit: np.abs(points - complex(*fit[:2])) - fit[2],
        [0, 0, scan.ranges.mean()],
        loss='cauchy',
        f_scale=0.003,
    ).x
    profile = profile_of(scan)
    assert abs(profile.sensor + complex(x, y)) < 0.003
    assert profile.diameter == pytest.approx(2 * radius, abs=0.003)
    assert profile.noise == pytest.approx(0.002, rel=0.4)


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
