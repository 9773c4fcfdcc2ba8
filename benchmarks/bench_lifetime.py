"""Months of teaching in one go: 50,000 simulated frames, one room after another, with defaults.

A second process draws the frames and extracts their features, as the camera node would. So this
one's memory and processor time are the learner's. The real nodes then run on its model.

Usage, for a shorter life or other cues: bench_lifetime.py FRAMES CUES
"""

import itertools
import multiprocessing
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from harness import Row, peak_megabytes, seconds

from oisvm_place import RoomRecognizer
from oisvm_place.features.cues import Extractor
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.simulation.building import Building

ROOMS, NEW_ROOMS, FIRST_ROOMS = 20, 3, 2
TOUR = 250  # Frames that one tour has of each room.
LESSON = 125
NODES = ['camera_node', 'learner_node']
LIGHTINGS = ['cloudy', 'sunny', 'night']
RESTART = """
import sys, numpy, oisvm_place
rooms = oisvm_place.RoomRecognizer(model_file=sys.argv[1], live=True)
image = numpy.random.randint(0, 256, (30, 40), 'u1').repeat(8, 0).repeat(8, 1)
print(rooms.recognize(image).top_label, flush=True)
"""


def rows(frames=50_000, cues='crfh,sift'):
    fresh = multiprocessing.get_context('spawn')
    queue = fresh.Queue(2)
    fresh.Process(target=camera, args=[queue, frames, cues], daemon=True).start()
    tests, new_rooms = queue.get(), queue.get()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / 'lifetime.oisvm'
        with RoomRecognizer(cues, path) as rooms:
            yield from teaching_rows(rooms, iter(queue.get, None), frames, tests, path)
        yield restart_row(path)
        yield from node_rows(shutil.copy(path, Path(folder) / 'node.oisvm'))
        with RoomRecognizer(model_file=path, live=True, max_rate=0) as rooms:
            yield from correction_rows(rooms, new_rooms, [features for _, features in tests])


def camera(queue, frames, cues):
    building = Building(1 + ROOMS + NEW_ROOMS)
    extract = Extractor(RoomSettings().changed({'cues': cues}))
    taught, new = building.names[1 : ROOMS + 1], building.names[ROOMS + 1 :]

    def frames_of(tour, name):
        return [frame for frame in tour if frame.label == name]

    test = list(building.tour(1000, furnishing=1))
    first = [frame for name in taught[:FIRST_ROOMS] for frame in frames_of(test, name)]
    queue.put([(frame.label, extract(frame.load())) for frame in first])
    queue.put([(name, [extract(f.load()) for f in frames_of(test, name)[10:20]]) for name in new])
    length = 2 * TOUR * len(building.names)
    tours = [
        list(building.tour(seed, frames=length, loops=4, lighting=LIGHTINGS[seed % 3]))
        for seed in range(-(-frames // (ROOMS * TOUR)))
    ]
    for name in taught:
        visits = itertools.chain(*(frames_of(tour, name)[:TOUR] for tour in tours))
        seen = itertools.islice(visits, frames // ROOMS)
        while lesson := [extract(frame.load()) for frame in itertools.islice(seen, LESSON)]:
            queue.put((name, lesson))
    queue.put(None)


def teaching_rows(rooms, lessons, frames, tests, path):
    def accuracy():
        return statistics.mean(rooms.recognize(seen).top_label == name for name, seen in tests)

    taught = since = spent = 0
    for label, lesson in lessons:
        start = time.process_time()
        rooms.teach(lesson, label)
        spent += time.process_time() - start
        taught += len(lesson)
        if taught - since >= frames // 10:
            size, stored = path.stat().st_size, sum(rooms.labels().values())
            note = (
                f'simulated; {len(rooms.labels())} rooms, the first {FIRST_ROOMS} {accuracy():.1%} '
                f'right; peak memory {peak_megabytes():.0f} MB, file {size / 2**20:.0f} MB, '
                f'{size / stored / 1000:.1f} kB for each frame in it'
            )
            yield Row(f'Teach a frame, up to {taught:,}', spent / (taught - since), note=note)
            since, spent = taught, 0
    yield Row(
        'Undo the first lesson, and so learn all again',
        seconds(lambda: rooms.undo(rooms.lessons()[0])),
        note=f'simulated; peak memory {peak_megabytes():.0f} MB',
    )


def restart_row(path):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, '-P', '-c', RESTART, path], stdout=-1) as process:
            assert process.stdout.readline().strip()
            times.append(time.perf_counter() - start)
    return Row('New process to first answer, bounds full', statistics.median(times))


def node_rows(path):
    """Drive until the buffer is full, correct, and undo. ROS is imported after the teaching."""
    from ros_rig import Sensor, cpu_seconds
    from std_msgs.msg import Header

    from local_ros import LocalRos
    from oisvm_place import msg, srv
    from oisvm_place.nodes.rooms.messages import image_message
    from ros_probe import Probe

    tour = itertools.islice(Building(1 + ROOMS + NEW_ROOMS).tour(2000), 100)
    frames = [image_message(cv2.resize(frame.load(), (640, 480)), Header()) for frame in tour]
    with LocalRos() as ros, Probe() as probe:
        quiet = ['--log-level', 'error']
        nodes = {name: ros.start(name, {'model_file': path}, '', quiet) for name in NODES}
        sensor = Sensor(probe, 'image', msg.Room, 'place/room')
        sensor.connect(frames[0])
        before, start = {name: cpu_seconds(node) for name, node in nodes.items()}, time.monotonic()
        run = sensor.stream(frames, 5 * 60, 5)
        driven = time.monotonic() - start
        loads = {name: (cpu_seconds(node) - before[name]) / driven for name, node in nodes.items()}
        for number in range(3):
            sensor.stream(frames[30 * number :], 10, 5)
            assert probe.call(srv.Correct, 'place/correct', label=f'new {number}').success
        assert probe.call(srv.Undo, 'place/undo').success
        note = '; '.join(
            f'{name} {loads[name]:.1%} of a core and at most {peak_megabytes(node.pid):.0f} MB'
            for name, node in nodes.items()
        )
    yield Row('VGA at 5 Hz to /place/room, bounds full', run.median, note=f'simulated; {note}')


def correction_rows(rooms, new_rooms, others):
    stamps = itertools.count(1, 0.2)

    def answer(features):
        """Return a frame's room and the time for it, at the pace of a 30 Hz camera."""
        time.sleep(1 / 30)
        start = time.perf_counter()
        room = rooms.observe(features, next(stamps))
        return room, time.perf_counter() - start

    while rooms.teacher.backlog:
        time.sleep(0.1)
    idle, training, effects, undos = [], [], [], []
    for label, seen in new_rooms * 2:
        idle += [answer(features)[1] for features in others + seen]
        start, lesson = time.perf_counter(), rooms.teacher.correct(label)
        while rooms.recognize(seen[5]).label != label:
            training.append(answer(seen[5])[1])
        effects.append(time.perf_counter() - start)
        for features in itertools.takewhile(
            lambda _: rooms.teacher.backlog, itertools.cycle(others)
        ):
            training.append(answer(features)[1])
        start, _ = time.perf_counter(), rooms.teacher.undo(lesson.result().id)
        for features in itertools.takewhile(
            lambda _: rooms.teacher.backlog, itertools.cycle(others)
        ):
            training.append(answer(features)[1])
        undos.append(time.perf_counter() - start)
    note = f'simulated; the slowest of {len(effects)} took {max(effects):.2f} s'
    yield Row('A correction in a new room takes effect', statistics.median(effects), note=note)
    yield Row('Undo it', statistics.median(undos), note='simulated')
    busy, calm = np.percentile(training, 99), np.percentile(idle, 99)
    note = (
        f'simulated; {busy / calm:.2f}× that when idle, over {len(training)} and {len(idle)} frames'
    )
    yield Row('Features to room during training, 99th percentile', busy, note=note)


if __name__ == '__main__':
    for row in rows(int(sys.argv[1]), sys.argv[2]):
        print(row, flush=True)
