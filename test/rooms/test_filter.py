import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.rooms.filter import RoomFilter
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.rooms.settings import FilterSettings

FAMILIAR, STRANGE = 0.5, -0.5
SETTINGS = FilterSettings()


def claim(room, rooms=5):
    return np.where(np.arange(rooms) == room, 1.0, -1.0)


def answers(frames, rate):
    """Return the room after each of `frames`, pairs of scores and familiarity; -1 is unknown."""
    state, rooms = RoomFilter(*frames[0], SETTINGS), []
    for scores, familiarity in frames:
        state.update(scores, familiarity, 1 / rate, SETTINGS, shows_conditions=True)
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


def test_good_conditions_raise_the_limit_for_a_minute():
    good, faint = [(claim(0), 1.3)] * 50, [(claim(0), 0.2)]
    assert set(answers(faint * 20, rate=5)) == {0}
    rooms = answers(good + faint * 310, rate=5)
    assert set(rooms[60:300]) == {-1} and rooms[-1] == 0


@pytest.mark.parametrize(('tolerance', 'known'), [(0.01, [False] * 2), (100, [True] * 2)])
def test_the_tolerance_reaches_from_nothing_known_to_everything(tolerance, known):
    settings = FilterSettings(novelty_tolerance=tolerance)
    assert [RoomFilter(claim(0), value, settings).known for value in (-9, 9)] == known


def test_confidence_falls_as_a_view_nears_the_limit():
    near, far = (RoomFilter(claim(0), value, SETTINGS).confidence for value in (0, 1))
    assert 0.5 < near < 0.8 and far > 0.99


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
