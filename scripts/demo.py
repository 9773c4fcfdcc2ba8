"""Starts the real nodes, teaches them one recording, plays another and prints the score."""

import argparse
import contextlib
import os
import subprocess
import sys
from pathlib import Path

from local_ros import LocalRos, stop
from oisvm_place.cli.main import main as oisvm_place
from oisvm_place.errors import InputError
from oisvm_place.recordings.recording import open_recording

NODES = {'place': ['camera_node', 'learner_node'], 'pipe': ['pipe_node']}
REPORT = Path('build/pipe-report')


def play(ros: LocalRos, subject: str, teach: Path, test: Path, topic: str) -> None:
    nodes = [ros.start(name, {}, more=['--log-level', 'error']) for name in NODES[subject]]
    playing = {'subject': subject, 'teach': teach, 'bag': test, 'topic': topic, 'speed': 0}
    player = ros.start('player', playing)
    while player.poll() is None and all(node.poll() is None for node in nodes):
        with contextlib.suppress(subprocess.TimeoutExpired):
            player.wait(0.5)
    if player.poll() != 0:
        sys.exit('The demo stopped early, for the reason above.')
    stop(*nodes)


def show(ros: LocalRos, teach: Path, test: Path, topic: str = '', note: str = '') -> None:
    subject = 'place' if open_recording(teach, topic or None).frame_count() else 'pipe'
    title = 'Rooms' if subject == 'place' else 'A pipe'
    print(f'\n== {title}{note}: {" and ".join(NODES[subject])} ==', flush=True)
    play(ros, subject, teach, test, topic)
    if subject == 'pipe':
        print(flush=True)
        options = ['--teach', teach, '--output', REPORT, *(['--topic', topic] if topic else [])]
        if oisvm_place(['pipes', 'inspect', str(test), *map(str, options)]):
            sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--teach', default='', help='a labeled recording')
    parser.add_argument('--test', default='', help='another recording of the same rooms or pipe')
    parser.add_argument('--topic', default='', help='the image or scan topic, if there are several')
    args = parser.parse_args()
    if bool(args.teach) != bool(args.test):
        sys.exit('Give both recordings, or neither: make demo TEACH=recording TEST=recording')
    os.environ['RCUTILS_CONSOLE_OUTPUT_FORMAT'] = '{message}'
    with LocalRos() as ros:
        if args.teach:
            show(ros, Path(args.teach).expanduser(), Path(args.test).expanduser(), args.topic)
        else:
            for name in 'pipe', 'rooms':
                bags = Path(f'rosbags/{name}_teach'), Path(f'rosbags/{name}_test')
                show(ros, *bags, note=' (simulated)')


if __name__ == '__main__':
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
