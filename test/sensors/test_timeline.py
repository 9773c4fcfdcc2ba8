import numpy as np
import pytest

from oisvm_place.sensors.timeline import KEPT, Timeline


def numbers():
    return Timeline(lambda value: value, lambda a, b, share, seconds: a + share * (b - a))


@pytest.mark.parametrize('seed', range(30))
def test_reordered_repeated_and_missing_messages_interpolate_as_numpy_does(seed):
    random = np.random.default_rng(seed)
    stamps = np.sort(random.choice(500, 400, replace=False)) / 50
    values = random.normal(size=400)
    sent = np.repeat(np.arange(400), random.choice([1, 2], 400))
    arrivals = stamps[sent] + random.uniform(0, 0.2, len(sent))
    arrivals[random.integers(len(sent))] += 0.8
    timeline = numbers()
    for place in np.argsort(arrivals):
        timeline.add(stamps[sent[place]], arrivals[place], values[sent[place]])
    asked = random.uniform(stamps[0], stamps[-1], 200)
    found = [timeline.at(stamp, stamp + 0.1) for stamp in asked]
    assert found == pytest.approx(np.interp(asked, stamps, values), abs=1e-3)


@pytest.mark.parametrize('seed', range(30))
def test_asked_as_messages_come_the_answer_is_right_or_none(seed):
    random = np.random.default_rng(seed)
    stamps = np.arange(1000) / 50
    stamps = stamps[(random.random(1000) < 0.8) & ((stamps < 8) | (stamps > 12))]
    events = [(stamp + random.uniform(0, 0.1), stamp, True) for stamp in [*stamps, *stamps[::7]]]
    events += [(stamp + random.uniform(0, 1), stamp, False) for stamp in np.arange(1, 19, 0.1)]
    timeline, answers = numbers(), {}
    for arrival, stamp, told in sorted(events):
        if told:
            timeline.add(stamp, arrival, 3 * stamp)
        else:
            answers[stamp] = timeline.at(stamp, arrival)
    for stamp, answer in answers.items():
        if 8.3 < stamp < 11.9:
            assert answer is None
        elif answer is not None or not 8 < stamp < 12.3:
            assert answer == pytest.approx(3 * stamp)


def test_scans_on_either_side_of_a_loop_get_the_values_of_their_own_pass():
    timeline = numbers()
    for step in range(200):
        timeline.add(step % 100 / 10, step / 10, step)
    assert [timeline.at(9.55, 9.6), timeline.at(0.55, 10.6)] == pytest.approx([95.5, 105.5])


def test_a_fast_replay_does_not_keep_a_dead_topic_alive():
    timeline = numbers()
    for step in range(20):
        timeline.add(step / 10, step / 1000, 1.0)
        assert timeline.at(step / 10, step / 1000) == 1
    assert timeline.at(5, 0.05) is None


def test_memory_is_bounded():
    timeline = numbers()
    for step in range(5 * KEPT):
        timeline.add(-0.1 if step else 0, step, step)
    assert len(timeline.stamps) < 2 * KEPT
