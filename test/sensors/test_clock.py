import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.sensors.clock import StreamClock, jumped_back, recorded_stamp


@given(st.lists(st.floats(0.001, 2e9)))
def test_a_clock_may_start_at_zero_and_its_stamps_are_kept(later):
    stamps = [0.0, *later]
    assert list(map(StreamClock(lambda: -1).time_of, stamps)) == stamps


def test_a_driver_that_sets_no_stamps_gets_the_time_of_arrival():
    clock = StreamClock(iter([70.0, 71.0]).__next__)
    assert list(map(clock.time_of, [0, 0, 0, 5, 0])) == [0, 70, 71, 5, 0]


def test_with_no_clock_at_all_messages_count_as_five_a_second():
    assert list(map(StreamClock().time_of, [0] * 4)) == pytest.approx([0, 0.2, 0.4, 0.6])


def test_only_a_recorded_message_without_a_stamp_gets_the_time_of_recording():
    assert (recorded_stamp(0, 70), recorded_stamp(0.001, 70)) == (70, 0.001)


def test_reordering_and_pauses_are_no_jump_back():
    assert [jumped_back(step) for step in (-60, -0.3, -0.2, 0, 60)] == [1, 1, 0, 0, 0]
