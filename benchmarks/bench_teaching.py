"""Teaching, undoing and loading rooms, from Python and from the command line."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
from harness import Row, data, race, seconds
from plain_rooms import PlainRooms

from oisvm_place import RoomRecognizer
from oisvm_place.features.network import installed_cues
from oisvm_place.recordings.recording import open_recording
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.simulation.building import Building

HERE = Path(__file__).parent
GAMMA = RoomSettings.crfh_gamma
PEER = 'OpenCV, SciPy, SVC and joblib, with no fsync or checksum'
OURS = [sys.executable, '-P', '-m', 'oisvm_place.cli']
CORRECTION = 10
# A child's peak memory starts from its parent's, so a small parent stands between.
PEAK_MEMORY = (
    'import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3, check=True); '
    'print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)'
)


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for frames in 200, 2000:
            yield from lesson_rows(folder, frames)
        yield from command_rows(folder)
    yield evaluate_row()
    yield from file_rows()


def lesson_rows(folder, frames):
    *names, new = Building(7).names
    tour = list(Building(7).tour(frames=frames * 5 // 4))
    taught = [frame for frame in tour if frame.label in names][:frames]
    images, labels = [frame.image for frame in taught], [frame.label for frame in taught]
    correction = [frame.image for frame in tour if frame.label == new][:CORRECTION]
    path, plain = folder / f'{frames}.oisvm', PlainRooms(GAMMA, folder / 'plain.joblib')
    size = f'crfh, {len(taught):,} simulated frames'

    with RoomRecognizer(['crfh'], path) as rooms:
        start = time.perf_counter()
        with rooms.teacher.batch():
            for label, run in itertools.groupby(taught, lambda frame: frame.label):
                rooms.teacher.teach([rooms.sample(frame.image) for frame in run], label)
        ours, theirs = time.perf_counter() - start, seconds(lambda: plain.teach(images, labels))
        yield Row(f'Teach and store, {size}', ours, PEER, theirs)

        steps = [
            lambda: rooms.teach(correction, new),
            lambda: plain.teach(correction, [new] * len(correction)),
            rooms.undo,
            lambda: plain.undo(len(correction)),
        ]
        times = [statistics.median(t) for t in zip(*([*map(seconds, steps)] for _ in range(3)))]
        yield Row(f'Teach {CORRECTION} more, {size}', times[0], PEER, times[1])
        yield Row(f'Undo them, {size}', times[2], PEER, times[3])

    def load():
        with RoomRecognizer(model_file=path) as rooms:
            rooms.recognize(images[0])

    ours, theirs = race(load, lambda: joblib.load(plain.path).recognize(images[0]))
    [floor] = race(path.read_bytes)
    note = f'floor: reading our file takes {1000 * floor:.1f} ms'
    yield Row(f'Load and answer, {size}', ours, PEER, theirs, note=note)


def run(*command):
    environment = os.environ | {'PYTHONPATH': f'{HERE}:{os.environ.get("PYTHONPATH", "")}'}
    return subprocess.check_output([*map(str, command)], env=environment)


def command_rows(folder):
    model = folder / '2000.oisvm'
    yield Row('`oisvm-place --help`', *race(lambda: run(*OURS, '--help')))
    yield Row('`model show`, 2,000 frames', *race(lambda: run(*OURS, 'model', 'show', model)))
    images = [frame.image for frame in Building(7).tour(1, frames=100)]
    np.save(folder / 'image.npy', images[0])
    answer = f'import numpy; rooms = {{}}; rooms.recognize(numpy.load("{folder}/image.npy"))'
    ours = answer.format(f'__import__("oisvm_place").RoomRecognizer(model_file="{model}")')
    theirs = answer.format(f'__import__("joblib").load("{folder}/plain.joblib")')
    times = race(*(lambda c=code: run(sys.executable, '-P', '-c', c) for code in (ours, theirs)))
    yield Row('New process to first answer, crfh, 2,000 simulated frames', times[0], PEER, times[1])

    for frames in 300, 3000:
        with BagWriter(folder / f'bag{frames}', 'jpeg') as bag:
            for count, image in zip(range(1, frames + 1), itertools.cycle(images)):
                bag.image(count / 5, image)
        start = time.perf_counter()
        command = [*OURS, 'rooms', 'run', folder / f'bag{frames}', '--model', model]
        note = f'peak memory {int(run(sys.executable, "-c", PEAK_MEMORY, *command))} MB'
        yield Row(
            f'`rooms run`, crfh, {frames:,} simulated frames',
            time.perf_counter() - start,
            note=note,
        )


def evaluate_row():
    teach, test = data('gardens-point/day_left'), data('gardens-point/day_right')
    options = ['--teach', teach, '--test', test, '--cues', 'crfh', '--json']
    outputs = {}
    ours, theirs = race(
        lambda: outputs.update(ours=run(*OURS, 'rooms', 'evaluate', *options)),
        lambda: outputs.update(
            theirs=run(sys.executable, HERE / 'plain_rooms.py', teach, test, GAMMA)
        ),
    )
    accuracy = json.loads(outputs['ours'])['accuracy']
    note = f'accuracy {accuracy:.3f} against {float(outputs["theirs"]):.3f}'
    return Row('`rooms evaluate`, crfh, 200 and 200 photographs', ours, PEER, theirs, note=note)


def file_rows():
    """A file is largest for each frame when every frame is in the basis, and at night."""
    names = 'gardens-point/night_right', 'emlab/out'
    frames = [frame for name in names for frame in open_recording(data(name)).frames()][:500]
    for cues in ['crfh,sift', *(['patches'] if 'patches' in installed_cues('') else [])]:
        with tempfile.TemporaryDirectory() as folder:
            path, start = Path(folder, 'rooms.oisvm'), time.perf_counter()
            with RoomRecognizer(cues, path) as rooms, rooms.teacher.batch():
                for label, run in itertools.groupby(frames, lambda frame: frame.label):
                    rooms.teach([frame.image for frame in run], label)
            taken = time.perf_counter() - start
            note = f'{path.stat().st_size / len(frames) / 1000:.1f} kB for each frame'
        yield Row(f'Teach and store, {cues}, {len(frames)} photographs', taken, note=note)
