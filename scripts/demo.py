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
TITLES = {'place': 'Rooms', 'pipe': 'A pipe'}
REPORT = Path('build/pipe-report')
QUIET = ['--log-level', 'error']
STOPPED = 'The demo stopped early, for the reason above.'


class Demo:
    """With a `web_address`, the nodes serve their pages and go on after they are scored."""

    def __init__(self, ros: LocalRos, topic: str, web_address: str) -> None:
        self._ros, self._topic, self._web_address = ros, topic, web_address
        self._kept: list[subprocess.Popen] = []
        self._replays: list[dict[str, object]] = []

    def show(self, teach: Path, test: Path, note: str = '') -> None:
        subject = 'place' if open_recording(teach, self._topic or None).frame_count() else 'pipe'
        print(f'\n== {TITLES[subject]}{note}: {" and ".join(NODES[subject])} ==', flush=True)
        self._play(subject, teach, test)
        if subject == 'pipe':
            print(flush=True)
            topic = ['--topic', self._topic] if self._topic else []
            options = ['--teach', teach, '--output', REPORT, *topic]
            if oisvm_place(['pipes', 'inspect', str(test), *map(str, options)]):
                sys.exit(1)

    def keep_running(self) -> None:
        for playing in self._replays:
            self._kept.append(self._ros.start('player', playing, more=QUIET))
            links = (self._ros.folder / f'{playing["subject"]}.txt').read_text()
            links = links.replace('start with web_address:', 'add WEB_ADDRESS')
            print(f'\n== {TITLES[str(playing["subject"])]}, in a browser ==\n{links}', end='')
        print('\nThe test recordings play again and again. Ctrl-C ends the demo.', flush=True)
        wait_for_any(self._kept)
        sys.exit(STOPPED)

    def _play(self, subject: str, teach: Path, test: Path) -> None:
        web = {'web': True, 'web_address': self._web_address, 'web_port': 0}
        given = web if self._web_address else {}
        with (self._ros.folder / f'{subject}.txt').open('w') as links:
            nodes = [self._ros.start(n, given, more=QUIET, stdout=links) for n in NODES[subject]]
        playing = {'subject': subject, 'bag': test, 'topic': self._topic}
        player = self._ros.start('player', playing | {'teach': teach, 'speed': 0})
        wait_for_any([player, *nodes])
        if player.poll() != 0:
            sys.exit(STOPPED)
        if self._web_address:
            self._kept += nodes
            self._replays.append(playing | {'loop': True})
        else:
            stop(*nodes)


def wait_for_any(processes: list[subprocess.Popen]) -> None:
    while all(process.poll() is None for process in processes):
        with contextlib.suppress(subprocess.TimeoutExpired):
            processes[0].wait(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--teach', default='', help='a labeled recording')
    parser.add_argument('--test', default='', help='another recording of the same rooms or pipe')
    parser.add_argument('--topic', default='', help='the image or scan topic, if there are several')
    parser.add_argument('--web', default='', metavar='ADDRESS', help='serve the page, and go on')
    args = parser.parse_args()
    if bool(args.teach) != bool(args.test):
        sys.exit('Give both recordings, or neither: make demo TEACH=recording TEST=recording')
    os.environ['RCUTILS_CONSOLE_OUTPUT_FORMAT'] = '{message}'
    with LocalRos() as ros:
        demo = Demo(ros, args.topic, args.web)
        if args.teach:
            demo.show(Path(args.teach).expanduser(), Path(args.test).expanduser())
        else:
            for name in 'pipe', 'rooms':
                bags = Path(f'rosbags/{name}_teach'), Path(f'rosbags/{name}_test')
                demo.show(*bags, note=' (simulated)')
        if args.web:
            demo.keep_running()


if __name__ == '__main__':
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
