"""`label`: names a recording's stretches or findings in a browser."""

import argparse
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from oisvm_place.cli.models import open_store
from oisvm_place.cli.options import FILE, Commands, given_settings
from oisvm_place.errors import InputError
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.teaching.wording import counted

if TYPE_CHECKING:
    from oisvm_place.recordings.recording import Recording
    from oisvm_place.web.desk.page import DeskPage

TIMEOUT_SECONDS = 60.0  # Nothing here is live, so a busy computer may take its time.


def add_commands(commands: Commands) -> None:
    label = commands.add_parser('label', help='label a recording in a browser, and teach it')
    label.add_argument('recording', type=Path, metavar='RECORDING', help='a bag, video or folder')
    label.add_argument(
        '--model', **FILE, help='to compare with and to teach (default: rooms.oisvm or pipes.oisvm)'
    )
    label.add_argument('--topic', help="the camera's topic for rooms, or the LiDAR's for a pipe")
    label.add_argument('--params', **FILE, help='a ROS parameter file to take settings from')
    label.add_argument('--port', type=int, default=0, help='on 127.0.0.1 (default: a free one)')
    label.add_argument('--no-browser', action='store_true', help='only print the link')
    label.set_defaults(run=_label)


def _label(args: argparse.Namespace) -> None:
    import webbrowser

    from oisvm_place.web.link import new_secret
    from oisvm_place.web.server import Server
    from oisvm_place.web.settings import WebSettings

    settings = WebSettings(web_port=args.port, web_timeout=TIMEOUT_SECONDS)
    page = _page(args)
    for ending in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if (ending, signal.getsignal(ending)) != (signal.SIGHUP, signal.SIG_IGN):  # As by nohup.
            signal.signal(ending, signal.default_int_handler)
    with closing(page):
        try:
            with Server(page.site, settings, new_secret()) as server, suppress(KeyboardInterrupt):
                page.start()
                print(f'The page is at {server.links[0]}\nEnd with Ctrl-C.', flush=True)
                if not args.no_browser:  # Some browsers return only when they are closed.
                    threading.Thread(target=webbrowser.open, args=server.links, daemon=True).start()
                while True:  # A wait without end would miss a signal that reaches another thread.
                    time.sleep(0.2)
        finally:
            if page.labels.unsaved:
                aside = page.labels.save_aside(Path(args.recording.resolve().name))
                print(f'Unsaved labels are in {aside}. To use them, move it to {page.labels.path}.')


def _page(args: argparse.Namespace) -> 'DeskPage':
    from oisvm_place.recordings.recording import open_recording
    from oisvm_place.web.desk.page import Task

    reopen = partial(open_recording, args.recording, args.topic)
    kind = _kind(recording := reopen(), args.model)
    model = (args.model or Path(f'{kind}.oisvm')).expanduser()
    settings = given_settings(args, PipeSettings if kind == 'pipes' else RoomSettings)
    task = Task(reopen, model, settings, _Teaching(kind, model, args))
    if kind == 'pipes':
        from oisvm_place.web.desk.pipe import PipeDeskPage

        return PipeDeskPage(task, recording)
    from oisvm_place.web.desk.rooms import RoomsDeskPage

    return RoomsDeskPage(task, recording)


def _kind(recording: 'Recording', model: Path | None) -> str:
    """A bag with both a camera and a LiDAR is of rooms, unless the model is for pipes."""
    kind = ''
    if model and model.expanduser().exists():
        with open_store(model) as store:
            kind = store.kind
    if not kind:
        return 'rooms' if recording.frame_count() else 'pipes'
    if not (recording.sweep_count() if kind == 'pipes' else recording.frame_count()):
        needed = 'scans' if kind == 'pipes' else 'images'
        raise InputError(f'{model} is a model of {kind}, but {recording.path} has no {needed}.')
    return kind


class _Teaching:
    """Runs `rooms teach` or `pipes teach`. A further run replaces the lessons of the last."""

    def __init__(self, kind: str, model: Path, args: argparse.Namespace) -> None:
        given = {'model': model, 'topic': args.topic, 'params': args.params}
        options = [f'--{name}={value}' for name, value in given.items() if value]
        program = [sys.executable, '-P', '-m', 'oisvm_place.cli']
        self._command = [*program, kind, 'teach', '--json', *options, '--', str(args.recording)]
        self._model, self._sample_is = model, 'scan' if kind == 'pipes' else 'frame'
        self._uids: set[str] = set()  # Numbers are given anew if the file is replaced.

    def __call__(self) -> str:
        run = subprocess.run(self._command, capture_output=True, text=True)
        if run.returncode:
            raise InputError(run.stderr.rpartition('oisvm-place: ')[2].strip() or 'It was stopped.')
        result = json.loads(run.stdout)
        with open_store(self._model, 'write') as store:
            lessons = list(store.contents.lessons.values())
            earlier = [lesson for lesson in lessons if lesson.uid in self._uids]
            for lesson in earlier:
                store.undo(lesson.id)
        self._uids = {lesson.uid for lesson in lessons if lesson.id in result['lessons']}
        replaced = ', in place of those that this page taught before' if earlier else ''
        return (
            f'Taught {self._model} {counted(result["samples"], self._sample_is)} in '
            f'{counted(len(self._uids), "lesson")}{replaced}.'
        )
