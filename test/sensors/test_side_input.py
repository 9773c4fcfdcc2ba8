import pytest

from oisvm_place.sensors.side_input import SideInput


def test_the_latest_message_stands_until_its_lifetime_is_over():
    side = SideInput(float, lifetime=2)
    assert side.at(9) is None
    side.add('1', 10)
    side.add('0', 11)
    assert [side.at(time) for time in (11, 12.9, 13)] == [0, 0, None]


def test_without_a_lifetime_it_stands_for_good_and_is_converted_once():
    converted = []
    side = SideInput(lambda message: converted.append(message) or message)
    for time, message in enumerate('abc'):
        side.add(message, time)
    assert (side.at(3), side.at(1e9), converted) == ('c', 'c', ['c'])


def test_a_bad_message_is_reported_once_and_the_one_before_does_not_stand_in():
    side = SideInput(float)
    side.add('1', 10)
    assert side.at(10) == 1
    side.add('lost', 11)
    with pytest.raises(ValueError, match='lost'):
        side.at(11)
    assert side.at(12) is None
