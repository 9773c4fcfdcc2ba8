import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.sensors.clock import StreamClock, jumped_back

DATE = 1.7e9


def live(stamps):
    return list(map(StreamClock().time_of, stamps, 70.0 + np.arange(len(stamps))))


def recorded(stamps):
    arrivals = 70.0 + np.arange(len(stamps))
    return list(map(StreamClock().time_of, stamps, arrivals, [*stamps[1:], None]))


@given(st.lists(st.floats(0.001, 2e9), unique=True))
def test_a_clock_may_start_at_zero_and_its_stamps_are_kept(later):
    assert live([0.0, *later]) == [0.0, *later]


@pytest.mark.parametrize('times', [live, recorded])
@pytest.mark.parametrize(
    ('stamps', 'expected'),
    [
        ([0, 1, 2, 0, 1], [0, 1, 2, 0, 1]),  # Simulated time, in a loop.
        ([DATE, 0, DATE + 2], [DATE, DATE + 1, DATE + 2]),
        ([DATE, 0, 0, DATE + 3], [DATE, DATE + 1, DATE + 2, DATE + 3]),
        ([5, 6, 6, 7], [5, 6, 6, 7]),  # A message that came twice.
        ([5, 6, 6, 6, 6, 10], [5, 6, 6, 8, 9, 10]),
        ([50, 51, 10, 11], [50, 51, 10, 11]),
    ],
)
def test_live_and_recorded_stamps_mean_the_same(times, stamps, expected):
    assert times(stamps) == expected


def test_a_driver_that_sets_no_stamps_gets_the_time_of_arrival():
    assert live([0, 0, 0]) == [0, 71, 72]  # The first might be the start of a clock.
    assert recorded([0, 0, 0]) == [70, 71, 72]


@pytest.mark.parametrize(('stamp', 'second'), [(0, 0.2), (36, 36)])
def test_with_no_clock_at_all_messages_count_as_five_a_second(stamp, second):
    expected = [stamp, second, stamp + 0.4, stamp + 0.6]
    assert list(map(StreamClock().time_of, [stamp] * 4)) == pytest.approx(expected)


@pytest.mark.parametrize('seed', range(20))
def test_reordered_repeated_missing_unset_and_frozen_stamps_stay_near_the_truth(seed):
    random = np.random.default_rng(seed)
    truth = DATE + np.sort(random.choice(600, 500, replace=False)) / 30
    truth = np.repeat(truth, random.choice([1, 2], 500, p=[0.9, 0.1]))
    arrivals = truth + random.uniform(0, 0.08, len(truth))
    truth, arrivals = truth[np.argsort(arrivals)], np.sort(arrivals)
    stamps = np.where(random.random(len(truth)) < 0.02, 0, truth)
    stamps[0], stamps[200:300] = truth[0], truth[200]
    clock, frozen, times = StreamClock(), [], []
    for stamp, arrival in zip(stamps, arrivals):
        times.append(clock.time_of(stamp, arrival - DATE))
        frozen.append(clock.frozen)
    assert np.abs(times - truth).max() < 0.25
    assert not any(map(jumped_back, np.diff(times)))
    assert all(frozen[202:300]) and not any(frozen[:200] + frozen[302:])


def test_reordering_and_pauses_are_no_jump_back():
    assert [jumped_back(step) for step in (-60, -0.3, -0.2, 0, 60)] == [1, 1, 0, 0, 0]
