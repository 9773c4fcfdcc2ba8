"""Ten robots' models, each at its bounds, merged by the command, beside training one of them.

Every robot has driven its own stretch of one simulated building. Run it with a number of samples
for smaller models.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np
from harness import Row

from oisvm_place import RoomRecognizer
from oisvm_place.features.cues import Extractor, cue_kernel, signature
from oisvm_place.learners.thinning import gaps_between
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.sensors.observation import Observation
from oisvm_place.simulation.building import Building
from oisvm_place.store.lesson_store import LessonStore

ROBOTS, ROOMS = 10, 20
TRAIN = 'import sys, oisvm_place; oisvm_place.RoomRecognizer(model_file=sys.argv[1]).close()'


def rows(samples=RoomSettings.max_samples):
    settings = RoomSettings(max_samples=samples)
    extract, kernel = Extractor(settings), cue_kernel(settings)
    tour = Building(ROOMS).tour(frames=samples, loops=2)
    runs = [
        (label, [extract(frame.load()).arrays for frame in run])
        for label, run in groupby(tour, lambda frame: frame.label)
    ]
    runs = [(label, run, gaps_between(run, kernel)) for label, run in runs]
    with tempfile.TemporaryDirectory() as folder:
        models = [Path(folder, f'{robot}.oisvm') for robot in range(ROBOTS)]
        for robot, model in enumerate(models):
            write_untrained(model, robot, runs, settings)
        training, _ = timed('-c', TRAIN, shutil.copy(models[0], Path(folder, 'one.oisvm')))
        merged = Path(folder, 'merged.oisvm')
        merging, peak = timed(
            '-m', 'oisvm_place.cli', 'model', 'merge', *models, '--output', merged
        )
        with RoomRecognizer(model_file=merged) as rooms:
            assert len(rooms.lessons()) == ROBOTS * len(runs)
    note = f'simulated; processor time, with training; peak memory {peak:.0f} MB'
    yield Row(
        f'Merge {ROBOTS} models of {samples:,} samples',
        merging,
        'Training one',
        training,
        0.5,
        note,
    )


def write_untrained(path, robot, runs, settings):
    """Each robot's samples differ a little from the others', so that a merge shares none."""
    store, random = LessonStore(path), np.random.default_rng(robot)
    store.kind = 'rooms'
    with store.transaction():
        store.keep_settings(settings.as_text(['max_samples']), signature(settings))
        for number, (label, run, gaps) in enumerate(runs):
            seen = [Observation({**x, 'sift': random.permutation(x['sift'])}) for x in run]
            gaps = gaps * random.uniform(0.8, 1, len(gaps))
            store.add(store.begin(f'{robot} {number}', label), zip(seen, gaps.tolist()), True, 0, 2)
    store.close()


def timed(*arguments):
    """Return the processor time and the peak megabytes of a Python process."""
    with subprocess.Popen([sys.executable, '-P', *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == '__main__':
    print(*rows(int(sys.argv[1])))
