"""Runs the three nodes for long on looping bags, and mistreats them.

They get corrections and bad messages throughout, and each is killed and restarted once. The run
fails on a lost lesson, a traceback, a node that stops answering, or memory that still grows. Every
bound is small, and must be reached by half time, so that later growth is a leak.
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict, deque
from contextlib import contextmanager, nullcontext

from ros_rig import megabytes
from sensor_msgs.msg import Image, LaserScan
from visualization_msgs.msg import MarkerArray

from local_ros import LocalRos, share, stop
from oisvm_place import msg, srv
from oisvm_place.nodes.common.base import latched
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.messages import stamp_of
from ros_probe import Probe, wait_for

KILLS = {'camera_node': 0.1, 'learner_node': 0.2, 'pipe_node': 0.3}  # Shares of the run.
BAD_MESSAGES = {
    'image': Image(encoding='bgr8', width=640, height=480, step=1920, data=b'too little'),
    'scan': LaserScan(),
    'place/features': msg.Features(arrays=[msg.NamedArray(name='crfh', dtype='nonsense')]),
}
ROUND_SECONDS = 2
MOST_GROWTH = 0.03  # Of a node's memory, from the sixth tenth of the run to the last.
BUFFER_SECONDS = 10
LATCHED_FINDINGS = 5
BOUNDS = {
    'camera_node': {},
    'learner_node': {'buffer_seconds': BUFFER_SECONDS, 'max_samples': 100, 'max_basis': 30},
    'pipe_node': {
        'buffer_seconds': BUFFER_SECONDS,
        'max_samples': 100,
        'max_findings': 3,
        'qos_overrides./pipe/findings.publisher.depth': LATCHED_FINDINGS,
    },
}


class Corrector:
    """Corrects rooms or pipes by the labels of the bag that is playing."""

    def __init__(self, probe, node, name, bag, kind, topic):
        self.node, self.name, self.bag = node, name, share(f'rosbags/{bag}')
        self.taught = self.lost = 0
        self.answered_at = 0.0
        self.buffer_filled = False
        self._probe = probe
        self._intervals = open_recording(self.bag).intervals()
        self._stamps = None  # The first and the last since the bag or the node started.
        probe.node.create_subscription(kind, f'{name}/{topic}', self._on_answer, 1)
        probe.node.create_subscription(MarkerArray, f'{name}/markers', lambda _: None, 1)

    def _on_answer(self, answer):
        stamp = stamp_of(answer)
        first, last = self._stamps or (stamp, stamp)
        self._stamps = first if stamp >= last else stamp, stamp
        self.answered_at = time.monotonic()

    def correct(self):
        first, end = self._stamps or (-1, -1)
        for interval in self._intervals:
            if interval.start <= end <= interval.end:
                reply = self._correct(interval.label, max(interval.start, end - 2), end)
                if not reply.success:
                    continue
                self.taught += 1
                if self.samples() < BOUNDS[self.node]['max_samples']:  # Else it may be thinned.
                    self.lost += (reply.lesson.id, reply.lesson.label) not in self._lessons()
                if not self.buffer_filled and first < end - BUFFER_SECONDS - 1:
                    self.buffer_filled = not self._correct(interval.label, first, end).success

    def samples(self):
        return sum(self._probe.call(srv.ListLabels, f'{self.name}/labels').samples)

    @contextmanager
    def across_restart(self):
        before = self._lessons()
        yield
        self._probe.diagnostics(self.node)
        self._stamps = None
        wait_for(lambda: self._stamps)
        self.lost += len(before - self._lessons())

    def _correct(self, label, start, end):
        fields = {'label': label, 'start': start, 'end': end}
        return self._probe.call(srv.Correct, f'{self.name}/correct', **fields)

    def _lessons(self):
        lessons = self._probe.call(srv.ListLessons, f'{self.name}/lessons').lessons
        return {(lesson.id, lesson.label) for lesson in lessons}


def fullness(probe, correctors):
    """Yield whether each bound is reached, and how full it is."""

    def reached(node, bound, count):
        return count == BOUNDS[node][bound], f'{node}: {count} of {bound} {BOUNDS[node][bound]}'

    for each in correctors:
        yield reached(each.node, 'max_samples', each.samples())
        yield each.buffer_filled, f'{each.node}: more than buffer_seconds {BUFFER_SECONDS} seen'
    yield reached('learner_node', 'max_basis', int(probe.diagnostics('learner_node')['model size']))
    yield reached('pipe_node', 'max_findings', int(probe.diagnostics('pipe_node')['findings']))


def soak(ros, probe, log, seconds):
    """Yield whether each check passed, and what it found."""
    correctors = [
        Corrector(probe, 'learner_node', 'place', 'rooms_test', msg.Room, 'room'),
        Corrector(probe, 'pipe_node', 'pipe', 'pipe_test', msg.PipeState, 'state'),
    ]
    findings = deque(maxlen=LATCHED_FINDINGS + 1)  # Of the present pipe node.
    probe.node.create_subscription(
        msg.Finding, 'pipe/findings', lambda m: findings.append(m), latched(100)
    )

    def start(name, *more, **parameters):
        of_pipes = name == 'pipe_node' or parameters.get('subject') == 'pipe'
        more = [*more, '-r', 'pose:=odom'] if of_pipes else more
        return ros.start(name, BOUNDS.get(name, parameters), more=more, stdout=log, stderr=log)

    def kill_and_restart(name):
        corrector = next((each for each in correctors if each.node == name), None)
        with corrector.across_restart() if corrector else nullcontext():
            nodes[name].kill()
            nodes[name].wait()
            if name == 'pipe_node':
                findings.clear()
            nodes[name] = start(name)

    nodes = {name: start(name) for name in KILLS}
    for each in correctors:
        rename = ['-r', f'__node:={each.name}_player']
        nodes[each.name] = start(
            'player', *rename, subject=each.name, bag=each.bag, loop=True, speed=2
        )
    bad = [(probe.publisher(type(each), topic), each) for topic, each in BAD_MESSAGES.items()]
    kills, memory, began = dict(KILLS), defaultdict(list), time.monotonic()
    bounds = []
    while (progress := (time.monotonic() - began) / seconds) < 1:
        time.sleep(ROUND_SECONDS)
        for publisher, message in bad:
            publisher.publish(message)
        for each in correctors:
            each.correct()
        for name in KILLS:
            memory[name, int(10 * progress)].append(megabytes(nodes[name]))
            if progress >= kills.get(name, 1):
                del kills[name]
                kill_and_restart(name)
        if progress >= 0.5 and not bounds:
            bounds += fullness(probe, correctors)
            overflowed = len(findings) > LATCHED_FINDINGS
            bounds.append(
                (
                    overflowed,
                    f'pipe_node: {LATCHED_FINDINGS} latched findings full',
                )
            )

    yield from ((reached, f'{text} at half time') for reached, text in bounds)
    for name in KILLS:
        middle, last = (statistics.median(memory[name, tenth]) for tenth in (5, 9))
        skipped = int(probe.diagnostics(name)['skipped'])
        yield last <= middle * (1 + MOST_GROWTH), f'{name}: {middle:.1f} MB, then {last:.1f} MB'
        yield skipped > 0, f'{name}: skipped {skipped} bad messages since its restart'
    for each in correctors:
        yield (
            each.taught and not each.lost,
            f'{each.name}: {each.lost} of {each.taught} lessons lost',
        )
        silence = time.monotonic() - each.answered_at
        yield silence < 5, f'{each.name}: the last answer came {silence:.1f} s ago'
    stop(*nodes.values())
    codes = [process.returncode for process in nodes.values()]
    yield not any(codes), f'exit codes: {codes}'


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--minutes', type=float, default=20, help='at least 2 (default: 20)')
    minutes = max(2, parser.parse_args().minutes)
    print(f'Soaking the nodes for {minutes:g} minutes, on simulated recordings.', flush=True)
    with LocalRos() as ros, Probe() as probe, (ros.folder / 'nodes.log').open('a+') as log:
        checks = list(soak(ros, probe, log, 60 * minutes))
        log.seek(0)
        text = log.read()
    if tracebacks := text.count('Traceback'):
        print(text[text.index('Traceback') :][:4000])
    checks.append((not tracebacks, f'{tracebacks} tracebacks'))
    for passed, finding in checks:
        print(f'{"ok" if passed else "FAILED":6} {finding}')
    return int(not all(passed for passed, _ in checks))


if __name__ == '__main__':
    sys.exit(main())
