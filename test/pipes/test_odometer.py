import math

import numpy as np
import pytest

from oisvm_place.pipes.odometer import Odometer
from oisvm_place.sensors.pose import Pose

TIMES = np.arange(200) / 10


def drive(reported, times=TIMES):
    """Return the distances and the guesses, for odometry whose x is `reported(time)`."""
    odometer, rows = Odometer(), []
    for time in times:
        x = reported(time)
        odometer.update(100 + time, x if x is None or isinstance(x, Pose) else Pose(x, 0, 0))
        rows.append((odometer.distance, odometer.lost))
    assert odometer.unit == 'm'
    return np.array(rows)[:, 0], times[np.array(rows)[:, 1] > 0]


@pytest.mark.parametrize('speed', [0.1, 0.3, -0.3])
@pytest.mark.parametrize('nothing', [None, math.nan])
@pytest.mark.parametrize('back_at', ['the truth', 'its origin', 'the loss'])
def test_lost_odometry_is_neither_standing_still_nor_reversing(speed, nothing, back_at):
    behind = {'the truth': 0, 'its origin': 12, 'the loss': 6.1}[back_at]
    distances, guessed = drive(
        lambda t: speed * t if t < 6 else nothing if t < 12 else speed * (t - behind)
    )
    assert distances == pytest.approx(speed * TIMES, abs=1e-6)
    assert (guessed[0], guessed[-1]) == (6, 12 if behind else 11.9)


def test_odometry_that_comes_back_mends_the_guess():
    distances, _ = drive(lambda t: 0.2 * t if t < 6 else None if t < 12 else 0.1 * t + 0.6)
    assert distances[-1] == pytest.approx(0.1 * 19.9 + 0.6)


@pytest.mark.parametrize(
    'after',
    [
        lambda x: x - 0.6,
        lambda x: x + 0.2,
        lambda x: x + 500,
        lambda x: Pose(x, 0.5, 0),
        lambda x: Pose(-3, x, math.pi / 2, 'another odom'),
    ],
)
def test_a_reset_or_a_jump_is_no_travel_and_is_marked(after):
    distances, guessed = drive(lambda t: 0.2 * t if t < 3 else after(0.2 * t))
    assert distances == pytest.approx(0.2 * TIMES, abs=1e-6)
    assert list(guessed) == [3]


def test_a_reset_while_the_robot_stands_is_no_travel():
    distances, guessed = drive(lambda t: min(0.2 * t, 0.6) if t < 10 else 0)
    assert (distances[-1], list(guessed)) == (pytest.approx(0.6, abs=0.001), [10])


@pytest.mark.parametrize(
    'truth',
    [
        lambda t: 0.4 * (10 - abs(t - 10)),
        lambda t: 2 * t,
        lambda t: 0.3 * math.floor(t),
        lambda t: 0.5 * max(t - 5, 0),
        lambda t: math.sin(t),
    ],
)
def test_real_driving_is_never_a_guess(truth):
    distances, guessed = drive(truth)
    assert distances == pytest.approx([truth(t) for t in TIMES], abs=1e-6)
    assert not len(guessed)


def test_repeated_overtaken_and_missing_scans_keep_the_distance():
    random = np.random.default_rng(0)
    times = np.sort(random.choice(TIMES, 150))
    times = times[np.argsort(times + random.uniform(0, 0.2, 150))]
    distances, guessed = drive(lambda t: 0.2 * t, times)
    assert distances == pytest.approx(0.2 * (times - times[0]), abs=1e-6)
    assert not len(guessed)
