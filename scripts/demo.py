"""Starts the real nodes, teaches them one recording, plays another and prints the score."""

import argparse
import contextlib
import os
import subprocess
import sys
from pathlib import Path

from oisvm_place.cli.main import main as oisvm_place
from oisvm_place.errors import InputError
from oisvm_place.nodes.local import LocalRos, share, stop
from oisvm_place.recordings.recording import open_recording

NODES = {'place': ['camera_node', 'learner_node'], 'pipe': ['pipe_node']}
REPORT = Path('build/pipe-report').resolve()


def play(ros: LocalRos, subject: str, teach: Path, test: Path) -> None:
    quiet = ['--log-level', 'error']
    nodes = [ros.start(name, {}, more=quiet) for name in NODES[subject]]
    player = ros.start('player', {'subject': subject, 'teach': teach, 'bag': test, 'speed': 0})
    while player.poll() is None and all(node.poll() is None for node in nodes):
        with contextlib.suppress(subprocess.TimeoutExpired):
            player.wait(0.5)
    if player.poll() != 0:
        sys.exit('The demo stopped early, for the reason above.')
    stop(*nodes)


def show_rooms(ros: LocalRos, teach: Path, test: Path, note: str = '') -> None:
    print(f'\n== Rooms{note}: camera_node and learner_node ==', flush=True)
    play(ros, 'place', teach, test)


def show_pipe(ros: LocalRos, teach: Path, test: Path, note: str = '') -> None:
    print(f'\n== Pipe{note}: pipe_node ==', flush=True)
    play(ros, 'pipe', teach, test)
    print(flush=True)
    inspect = ['pipes', 'inspect', str(test), '--teach', str(teach), '--output', str(REPORT)]
    if oisvm_place(inspect):
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--teach', default='', help='a labeled recording')
    parser.add_argument('--test', default='', help='another recording of the same rooms or pipe')
    args = parser.parse_args()
    if bool(args.teach) != bool(args.test):
        sys.exit('Give both recordings, or neither: make demo TEACH=recording TEST=recording')
    os.environ['RCUTILS_CONSOLE_OUTPUT_FORMAT'] = '{message}'
    with LocalRos() as ros:
        if args.teach:
            show = show_rooms if open_recording(args.teach).frame_count() else show_pipe
            show(ros, Path(args.teach), Path(args.test))
        else:
            show_pipe(ros, share('rosbags/pipe_teach'), share('rosbags/pipe_test'), ' (simulated)')
            show_rooms(
                ros, share('rosbags/rooms_teach'), share('rosbags/rooms_test'), ' (simulated)'
            )


if __name__ == '__main__':
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
