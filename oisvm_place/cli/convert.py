"""`oisvm-place convert`: any recording to a ROS 2 bag."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from oisvm_place.cli.options import Commands, progress
from oisvm_place.errors import InputError


def add_commands(commands: Commands) -> None:
    about = 'turn a recording into a ROS 2 bag with images, poses and labels'
    parser = commands.add_parser('convert', help=about, description=about)
    parser.add_argument(
        'recording', type=Path, help='a folder, a video, an IDOL2 sequence or a bag'
    )
    parser.add_argument('bag', type=Path, help='the folder to make')
    parser.add_argument('--topic', help="a bag's image or scan topic, if it has several")
    parser.add_argument(
        '--encoding',
        choices=['raw', 'png', 'jpeg'],
        default='raw',
        help='raw goes on /camera/image_raw, the others on /camera/image_raw/compressed '
        '(default: raw)',
    )
    parser.set_defaults(run=_convert)


def _convert(args: argparse.Namespace) -> None:
    from oisvm_place.recordings.recording import open_recording
    from oisvm_place.recordings.writer import BagWriter

    recording = open_recording(args.recording, args.topic)
    intervals, frames, sweeps = recording.intervals(), 0, recording.sweep_count()
    with BagWriter(args.bag, args.encoding) as bag:
        for frame in progress(recording.frames(), 'Converting', recording.frame_count()):
            try:
                bag.frame(frame)
                frames += 1
            except InputError as error:
                print(f'Skipped: {error}', file=sys.stderr)
        for sweep in progress(recording.sweeps(), 'Converting', sweeps):
            try:
                # There is one topic for poses, which the frames have filled.
                bag.sweep(replace(sweep, pose=None) if frames else sweep)
            except InputError as error:
                sweeps -= 1
                print(f'Skipped: {error}', file=sys.stderr)
        if not frames + sweeps:
            raise InputError(f'No frame of {args.recording} can be read, so no bag was written.')
        if intervals:
            bag.labels(intervals)
    counts = {'frames': frames, 'scans': sweeps, 'labels': len({i.label for i in intervals})}
    print(f'Wrote {args.bag}: {", ".join(f"{n:,} {what}" for what, n in counts.items() if n)}.')
