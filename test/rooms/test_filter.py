import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.rooms.filter import RoomFilter, probabilities
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.rooms.settings import FilterSettings

FAMILIAR, STRANGE = -0.5, 0.5


def claim(room, rooms=5):
    return np.where(np.arange(rooms) == room, 1.0, -1.0)


def answers(frames, rate):
    """Return the room after each of `frames`, pairs of scores and strangeness; -1 is unknown."""
    state, rooms = RoomFilter(probabilities(frames[0][0]), frames[0][1]), []
    for scores, strangeness in frames:
        state.update(scores, strangeness, 1 / rate, FilterSettings.switch_rate)
        assert state.belief.sum() == pytest.approx(1)
        rooms.append(int(state.belief.argmax()) if state.known else -1)
    return rooms


@pytest.mark.parametrize('rooms', [2, 5, 50])
@pytest.mark.parametrize('stray', [FAMILIAR, STRANGE])
def test_a_stray_frame_each_second_never_changes_the_answer(rooms, stray):
    second = [(claim(0, rooms), FAMILIAR)] * 4 + [(claim(1, rooms), stray)]
    assert set(answers(second * 10, rate=5)) == {0}


@pytest.mark.parametrize('rate', [2, 5, 10, 30, 100])
def test_a_robot_that_is_carried_elsewhere_recovers_as_soon_at_any_rate(rate):
    for after, expected in ((claim(3), FAMILIAR), 3), ((claim(0), STRANGE), -1):
        rooms = answers([(claim(0), FAMILIAR)] * 60 * rate + [after] * 2 * rate, rate)
        delay = (rooms.index(expected) + 1) / rate - 60
        assert 0.2 < delay < 0.65
        assert rooms[-1] == expected


@given(st.integers(0, 1000))
def test_a_view_that_hovers_at_the_limit_does_not_flicker(seed):
    noise = np.random.default_rng(seed).uniform(0, 0.02, 100) * np.resize([1, -1], 100)
    assert len(set(answers([(claim(0), value) for value in noise], rate=5))) == 1


@given(st.integers(0, 1000))
def test_jitter_does_not_thin_a_stream_at_the_limit(seed):
    stamps = 100 + np.arange(200) / 5 + np.random.default_rng(seed).uniform(-0.04, 0.04, 200)
    assert all(map(RateLimiter(5).admit, stamps))


@pytest.mark.parametrize('rate', [6, 15, 30, 97])
def test_a_faster_stream_is_thinned_to_the_limit_once(rate):
    thinned = list(filter(RateLimiter(5).admit, 100 + np.arange(20 * rate) / rate))
    assert 90 <= len(thinned) <= 101
    assert all(map(RateLimiter(5).admit, thinned))


def test_a_reordered_frame_does_not_lift_the_limit_but_a_jump_back_starts_afresh():
    stamps = [100.0, 99.97, 100.03, 100.2, 50.0, 50.03, 50.2]
    assert list(filter(RateLimiter(5).admit, stamps)) == [100.0, 100.2, 50.0, 50.2]
