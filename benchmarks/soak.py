"""Runs the three nodes for long on looping bags, and mistreats them.

They get corrections and bad messages throughout, and each is killed and restarted once. The run
fails on a lost lesson, a traceback, a node that stops answering, or memory that still grows.
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict, deque

from ros_rig import megabytes
from sensor_msgs.msg import Image, LaserScan
from visualization_msgs.msg import MarkerArray

from local_ros import LocalRos, share, stop
from oisvm_place import msg, srv
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.messages import stamp_of
from ros_probe import Probe

KILLS = {'camera_node': 0.1, 'learner_node': 0.2, 'pipe_node': 0.3}  # Shares of the run.
BAD_MESSAGES = {
    'image': Image(encoding='bgr8', width=640, height=480, step=1920, data=b'too little'),
    'scan': LaserScan(),
    'place/features': msg.Features(arrays=[msg.NamedArray(name='crfh', dtype='nonsense')]),
}
ROUND_SECONDS = 2
MOST_GROWTH = 0.03  # Of a node's memory, from the sixth tenth of the run to the last.


class Subject:
    """Corrects rooms or pipes by the labels of the bag that is playing."""

    def __init__(self, probe, name, bag, kind, topic):
        self.name, self.bag = name, share(f'rosbags/{bag}')
        self.acknowledged = set()
        self.answered_at = 0.0
        self._probe = probe
        self._intervals = open_recording(self.bag).intervals()
        self.latest = deque(maxlen=1)
        probe.node.create_subscription(kind, f'{name}/{topic}', self._on_answer, 1)
        probe.node.create_subscription(MarkerArray, f'{name}/markers', lambda _: None, 1)

    def _on_answer(self, answer):
        self.latest.append(stamp_of(answer))
        self.answered_at = time.monotonic()

    def correct(self):
        end = self.latest.pop() if self.latest else -1
        for interval in self._intervals:
            if interval.start <= end <= interval.end:
                fields = {
                    'label': interval.label,
                    'start': max(interval.start, end - 2),
                    'end': end,
                }
                reply = self._probe.call(srv.Correct, f'{self.name}/correct', **fields)
                if reply.success:
                    self.acknowledged.add((reply.lesson.id, reply.lesson.label))

    def lost(self):
        kept = self._probe.call(srv.ListLessons, f'{self.name}/lessons').lessons
        return self.acknowledged - {(lesson.id, lesson.label) for lesson in kept}


def soak(ros, probe, log, seconds):
    """Yield whether each check passed, and what it found."""
    subjects = [
        Subject(probe, 'place', 'rooms_test', msg.Room, 'room'),
        Subject(probe, 'pipe', 'pipe_test', msg.PipeState, 'state'),
    ]

    def start(name, *more, **parameters):
        of_pipes = name == 'pipe_node' or parameters.get('subject') == 'pipe'
        more = [*more, '-r', 'pose:=odom'] if of_pipes else more
        return ros.start(name, parameters, more=more, stdout=log, stderr=log)

    nodes = {name: start(name) for name in KILLS}
    for each in subjects:
        rename = ['-r', f'__node:={each.name}_player']
        nodes[each.name] = start(
            'player', *rename, subject=each.name, bag=each.bag, loop=True, speed=2
        )
    bad = [(probe.publisher(type(each), topic), each) for topic, each in BAD_MESSAGES.items()]
    kills, memory, began = dict(KILLS), defaultdict(list), time.monotonic()
    while (progress := (time.monotonic() - began) / seconds) < 1:
        time.sleep(ROUND_SECONDS)
        for publisher, message in bad:
            publisher.publish(message)
        for subject in subjects:
            subject.correct()
        for name in KILLS:
            memory[name, int(10 * progress)].append(megabytes(nodes[name]))
            if progress >= kills.get(name, 1):
                del kills[name]
                nodes[name].kill()
                nodes[name].wait()
                nodes[name] = start(name)
                for subject in subjects:
                    subject.latest.clear()

    for name in KILLS:
        middle, last = (statistics.median(memory[name, tenth]) for tenth in (5, 9))
        skipped = int(probe.diagnostics(name)['skipped'])
        yield last <= middle * (1 + MOST_GROWTH), f'{name}: {middle:.1f} MB, then {last:.1f} MB'
        yield skipped > 0, f'{name}: skipped {skipped} bad messages since its restart'
    for each in subjects:
        lost, taught = each.lost(), len(each.acknowledged)
        yield taught > 0 and not lost, f'{each.name}: {len(lost)} of {taught} lessons lost'
        silence = time.monotonic() - each.answered_at
        yield silence < 5, f'{each.name}: the last answer came {silence:.1f} s ago'
    stop(*nodes.values())
    codes = [process.returncode for process in nodes.values()]
    yield not any(codes), f'exit codes: {codes}'


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--minutes', type=float, default=20, help='at least 1 (default: 20)')
    minutes = max(1, parser.parse_args().minutes)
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
