"""What the ROS benchmark and the soak share: a look at a process, and a timed stream."""

import gc
import itertools
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from oisvm_place.nodes.common.messages import header_at
from oisvm_place.sensors.messages import stamp_of
from ros_probe import wait_for


def cpu_seconds(process):
    """Read the process's own clock, whose number is that of clock_getcpuclockid(3) on Linux."""
    return time.clock_gettime(~process.pid << 3 | 2)


def megabytes(process):
    """Count no file pages: the kernel takes those back at will, which could hide a leak."""
    status = Path(f'/proc/{process.pid}/status').read_text()
    return sum(map(int, re.findall(r'(?:RssAnon|VmSwap):\s+(\d+)', status))) / 1024


@dataclass
class Run:
    sent: int
    delays: list[float]

    @property
    def median(self):
        return statistics.median(self.delays)

    def __str__(self):
        slow = statistics.quantiles(self.delays, n=100, method='inclusive')[-1]
        lost = self.sent - len(self.delays)
        return f'99th percentile {1000 * slow:.1f} ms, {lost} of {self.sent:,} lost'


class Sensor:
    """Stamps each message as it publishes it, so that an answer's header tells its delay."""

    def __init__(self, probe, topic, answer_kind, answer_topic):
        self._probe, self._topic = probe, topic
        self._publisher = None
        self._delays = {}
        probe.node.create_subscription(answer_kind, answer_topic, self._on_answer, 100)

    def connect(self, message, every=0.1):
        """Repeat `message` until it is answered."""
        self._publisher = self._publisher or self._probe.publisher(type(message), self._topic)
        self._delays.clear()

        def answered():
            self._send(message)
            time.sleep(every)
            return self._delays

        wait_for(answered)

    def stream(self, messages, count, rate):
        gc.freeze()  # A pause here would come out as a burst of messages.
        self.connect(messages[0])
        time.sleep(0.3)
        stamps = self.send(messages, count, rate)
        time.sleep(0.5)
        return Run(count, [self._delays[stamp] for stamp in stamps if stamp in self._delays])

    def send(self, messages, count, rate):
        """Return their stamps, after `count` periods."""
        start, stamps = time.monotonic(), []
        for number, message in zip(range(count), itertools.cycle(messages)):
            stamps.append(self._send(message))
            time.sleep(max(0, start + (number + 1) / rate - time.monotonic()))
        return stamps

    def answered(self):
        """Return when each message of the last stream was answered, by its stamp."""
        return {stamp: stamp + delay for stamp, delay in self._delays.items()}

    def unplug(self):
        self._probe.remove(self._publisher)
        self._publisher = None

    def _send(self, message):
        message.header = header_at(time.time())
        self._publisher.publish(message)
        return stamp_of(message)

    def _on_answer(self, answer):
        self._delays[stamp_of(answer)] = time.time() - stamp_of(answer)
