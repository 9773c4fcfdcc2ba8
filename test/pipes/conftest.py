import numpy as np
import pytest

from oisvm_place import PipeInspector
from oisvm_place.features import Scan
from oisvm_place.recordings.items import Sweep
from oisvm_place.sensors.pose import Pose
from oisvm_place.simulation.pipe import Drive


def _scene(scans=120, *, inward=None, water=None, beams=(360,), field=360, noise=0.008, step=0.02):
    """Yield a drive through a 600 mm pipe, sharing no code with the simulator.

    `inward(number, angles)` shortens beams by where they meet the wall, clockwise from the top.
    `water(number)` is a level above the bottom. The robot sways and rolls, and has no IMU.
    """
    random, radius = np.random.default_rng(0), 0.3
    for number in range(scans):
        count = beams[number % len(beams)]
        angles = np.radians(field * (np.arange(count) / count - 0.5))
        rays = np.exp(1j * (angles + 0.05 * np.sin(number / 20)))
        sensor = 0.03 - 0.05j + 0.01 * np.exp(1j * number / 15)
        along = (sensor * rays.conj()).real
        ranges = np.sqrt(along**2 + radius**2 - abs(sensor) ** 2) - along
        if inward:
            ranges -= inward(number, np.angle(sensor + ranges * rays))
        if water:
            surface = (radius + sensor.real - water(number)) / np.maximum(-rays.real, 1e-9)
            ranges = np.minimum(ranges, surface)
        ranges += random.normal(0, noise, count)
        ranges[random.random(count) < 0.01] = np.inf
        scan = Scan(ranges.astype(np.float32), angles[0], angles[1] - angles[0], 0.02, 12.0)
        yield Sweep(100 + number / 10, scan, None, Pose(number * step, 0, 0, 'odom'))


def _bump(first=60, scans=10, hours=2, depth=0.05):
    """Return an `inward` of 34° at a clock position."""

    def inward(number, angles):
        inside = np.abs(np.angle(np.exp(1j * (angles - hours * np.pi / 6)))) < 0.3
        return np.where(inside & (first <= number < first + scans), depth, 0)

    return inward


def _play(inspector, sweeps, finish=True):
    states = [inspector.observe(s.scan, s.stamp, s.pose, s.roll) for s in sweeps]
    if finish:
        inspector.finish()
    return states


@pytest.fixture(scope='session')
def scene():
    return _scene


@pytest.fixture(scope='session')
def bump():
    return _bump


@pytest.fixture(scope='session')
def play():
    return _play


@pytest.fixture
def inspector():
    with PipeInspector() as untaught:
        yield untaught


@pytest.fixture(scope='session')
def lessons():
    return list(Drive(1, 950).sweeps())
