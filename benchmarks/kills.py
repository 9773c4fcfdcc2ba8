"""Kills a process at random moments of teaching, and checks its model file after each kill.

Usage: kills.py [KILLS]
"""

import os
import random
import signal
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np

from oisvm_place.rooms.recognizer import RoomRecognizer

SETTINGS = {'cues': ['crfh'], 'max_samples': 0}
FRAMES = 3


def teach_forever(path: Path, seed: int, report: int) -> None:
    """Report each lesson once it is acknowledged, and each undo before and after."""
    pixels = np.random.default_rng(seed)
    for step in count():
        # Closing writes a snapshot, so kills strike that and restarting too.
        with RoomRecognizer(model_file=path, **SETTINGS) as rooms:
            for _ in range(3):
                frames = pixels.integers(0, 256, (FRAMES, 6, 8), np.uint8)
                lesson = rooms.teach(frames.repeat(20, 1).repeat(20, 2), f'room {step % 5}')
                os.write(report, f'taught {lesson.id}\n'.encode())
            while len(lessons := rooms.lessons()) > 6:
                doomed = lessons[pixels.integers(len(lessons))].id
                os.write(report, f'undoing {doomed}\n'.encode())
                rooms.undo(doomed)
                os.write(report, f'undone {doomed}\n'.encode())


def reports_until_killed(path: Path, seed: int, delay: float) -> list[list[str]]:
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            teach_forever(path, seed, writing)
        finally:
            os.write(writing, f'failed {sys.exception()!r}\n'.encode())
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        first = pipe.readline()
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return [line.split(maxsplit=1) for line in [first, *pipe]]


def main(kills: int) -> None:
    chance = random.Random(0)
    seen: dict[str, set[int]] = {'taught': set(), 'undoing': set(), 'undone': set()}
    interrupted = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / 'model.oisvm'
        for kill in range(kills):
            for event, detail in reports_until_killed(path, kill, chance.uniform(0, 0.4)):
                assert event in seen, detail
                seen[event].add(int(detail))
            interrupted += path.with_name(f'{path.name}-journal').exists()
            with RoomRecognizer(model_file=path, **SETTINGS) as rooms:
                kept = {lesson.id for lesson in rooms.lessons() if lesson.samples == FRAMES}
                assert len(rooms.teacher.model.ids) == FRAMES * len(rooms.lessons())
            assert seen['taught'] - seen['undoing'] <= kept, f'Kill {kill} lost a lesson.'
            assert not seen['undone'] & kept, f'Kill {kill} brought back an undone lesson.'
    print(
        f'{kills} kills, {interrupted} of them inside a transaction: the file always opened, and '
        f'none of {len(seen["taught"])} acknowledged lessons was lost.'
    )


if __name__ == '__main__':
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
