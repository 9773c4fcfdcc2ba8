"""What each middleware says of a message, as its source shows."""

import pytest

from oisvm_place.nodes.common.waiting import WaitingTime

RECEIVED = {
    'Fast DDS': lambda arrived, taken: arrived * 1e9,
    'Cyclone DDS': lambda arrived, taken: taken * 1e9,
    'early Zenoh': lambda arrived, taken: arrived * 2**32,
    'none': lambda arrived, taken: 0,
}


@pytest.mark.parametrize('middleware', RECEIVED)
@pytest.mark.parametrize('clock_error', [0, -3600, 45])
def test_a_growing_queue_is_noticed_whatever_the_senders_clock(middleware, clock_error):
    waiting = WaitingTime()
    for step, waited in enumerate([0, 0, 0.1, 0.4, 0.9, 2, 0]):
        sent = 1.8e9 + 3 * step
        taken = sent + 0.01 + waited
        info = {
            'source_timestamp': (sent + clock_error) * 1e9,
            'received_timestamp': RECEIVED[middleware](sent + 0.01, taken),
        }
        assert waiting.of(info, taken) == pytest.approx(waited, abs=0.02)
