"""Kills a process at random moments of migrating a model file, and checks the file after each kill.

Usage: killed_migrations.py [KILLS [FORMAT_1_FILE]]
"""

import os
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.store.packing import pack_cues

SMALL_FILE = Path(__file__).parents[1] / 'test/store/formats/rooms-1.oisvm'


def everything_in(path: Path) -> object:
    with closing(LessonStore(path, 'verify')) as store:
        return store.contents, [*map(pack_cues, store.samples(store.contents.training_set.ids))]


def migrate(original: Path, path: Path, kill_after: float | None) -> float:
    """Migrate a copy of `original` in another process, and return the seconds that it lived."""
    shutil.copy(original, path)
    start = time.monotonic()
    if not (child := os.fork()):
        try:
            with LessonStore(path).transaction():
                pass
        finally:
            os._exit(0)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return time.monotonic() - start


def main(kills: int, original: Path) -> None:
    chance, expected = random.Random(0), everything_in(original)
    interrupted = finished = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'model.oisvm')
        journal = Path(f'{path}-journal')
        seconds = migrate(original, path, None)
        for kill in range(kills):
            migrate(original, path, chance.uniform(0, 1.1 * seconds))
            interrupted += journal.exists()
            assert everything_in(path) == expected, f'Kill {kill} changed the lessons.'
            finished += path.read_bytes() != original.read_bytes()
            journal.unlink(missing_ok=True)
    print(
        f'{kills} kills, {interrupted} of them while the file was rewritten and {finished} after: '
        'it always held every lesson and sample.'
    )


if __name__ == '__main__':
    main(int(sys.argv[1]) if sys.argv[1:] else 100, Path(*sys.argv[2:3] or [SMALL_FILE]))
