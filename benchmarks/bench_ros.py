"""The installed nodes, as separate processes on loopback: from publication to the answer."""

import itertools
import os
import pickle
import statistics
import subprocess
import sys
import time
from array import array
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import cue_peers
import cv2
from harness import Row, Unavailable, data
from parked_camera import PARKED, parked
from sklearn.svm import SVC

if 'AMENT_PREFIX_PATH' not in os.environ:
    raise Unavailable('it needs the built ROS package, so run it with `make bench`')

from ros_rig import Sensor, cpu_seconds
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from local_ros import LocalRos, stop
from oisvm_place import PipeInspector, RoomRecognizer, msg, srv
from oisvm_place.features import CRFH
from oisvm_place.features.network import installed_cues
from oisvm_place.features.settings import CueSettings
from oisvm_place.kernels.histogram import SparseChi2
from oisvm_place.nodes.pipes.playback import scan_message
from oisvm_place.nodes.rooms.messages import image_message
from oisvm_place.recordings.recording import open_recording
from oisvm_place.simulation.pipe import Drive
from ros_probe import Probe

TAUGHT = ['gardens-point/day_left', 'gardens-point/night_right', 'ie-tower/teach']
ROOM_NODES = ['camera_node', 'learner_node']
PEER, ECHO = 'rclpy, cv_bridge, OpenCV, SciPy and SVC', 'a node that does no work'
VGA, FULL_HD = (640, 480), (1920, 1080)
LOAD_SECONDS = 3
BEST_START = 'best of three'


def rows():
    taught = [frame for name in TAUGHT for frame in open_recording(data(name)).frames()]
    tested = list(open_recording(data('gardens-point/day_right')).frames())
    images = [frame.image for frame in tested[::5]]
    with LocalRos() as ros:
        bench = Bench(ros)
        yield from crfh_rows(bench, taught, images)
        yield from default_rows(bench, taught, images)
        yield from pipe_rows(bench)
        yield from network_rows(bench, taught[::8], images)


class Bench:
    """Each side runs in a namespace of its own, and gets no message while another is timed."""

    def __init__(self, ros):
        self.ros = ros
        self._namespaces = (f'side{number}' for number in itertools.count())

    @contextmanager
    def nodes(self, names, **parameters):
        quiet = ['--log-level', 'error']
        with Probe(namespace := next(self._namespaces)) as probe:
            processes = {name: self.ros.start(name, parameters, namespace, quiet) for name in names}
            yield probe, processes
            stop(*processes.values())

    @contextmanager
    def peer(self, *model):
        with Probe(namespace := next(self._namespaces)) as probe:
            script = Path(__file__).with_name('ros_peer.py')
            command = [sys.executable, script, *model, '--ros-args', '-r', f'__ns:=/{namespace}']
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                try:
                    yield probe, {'peer': process}
                finally:
                    process.terminate()

    def room_model(self, frames, cues):
        path = self.ros.folder / f'{cues}.oisvm'
        with RoomRecognizer(cues, path) as rooms:
            with rooms.teacher.batch():
                for label, run in itertools.groupby(frames, lambda frame: frame.label):
                    rooms.teach([frame.image for frame in run], label)
            return path, rooms.teacher.model.size

    def peer_model(self, frames):
        extract, gamma = CRFH(normalize=True), CueSettings.crfh_gamma
        histograms = [extract(frame.image) for frame in frames]
        gram = SparseChi2(gamma)(histograms, histograms)
        svc = SVC(kernel='precomputed', C=100).fit(gram, [frame.label for frame in frames])
        support = [(histograms[i]['bin'], histograms[i]['value']) for i in svc.support_]
        path = self.ros.folder / 'peer.pickle'
        path.write_bytes(pickle.dumps((svc, cue_peers.Chi2(support, gamma))))
        return path


def camera(probe, topic='image'):
    return Sensor(probe, topic, msg.Room, 'place/room')


def raw(images, size):
    return [image_message(cv2.resize(image, size), Header()) for image in images]


def jpeg(images, size):
    encoded = (cv2.imencode('.jpg', cv2.resize(image, size))[1] for image in images)
    return [CompressedImage(format='jpeg', data=array('B', each.tobytes())) for each in encoded]


def starting(frame, *sides):
    """Return each side's least seconds from the start of its processes to its first answer."""

    def once(side):
        start = time.perf_counter()
        with side() as (probe, _):
            camera(probe).connect(frame, every=0.02)
            return time.perf_counter() - start

    return list(map(min, zip(*([*map(once, sides)] for _ in range(3)))))


def crfh_rows(bench, taught, images):
    model, size = bench.room_model(taught, 'crfh')
    peer_model, frames = bench.peer_model(taught), raw(images, VGA)
    our_nodes = partial(bench.nodes, ROOM_NODES, model_file=model, max_rate=0)
    our_start, their_start = starting(frames[0], our_nodes, partial(bench.peer, peer_model))
    yield Row('Start to first room, crfh', our_start, PEER, their_start, note=BEST_START)
    with ExitStack() as running:

        def started(side):
            probe, _ = running.enter_context(side)
            cameras = {'raw': camera(probe), 'JPEG': camera(probe, 'image/compressed')}
            cameras['raw'].connect(frames[0])
            return cameras

        ours, theirs, echo = map(started, [our_nodes(), bench.peer(peer_model), bench.peer()])
        run, peer = ours['raw'].stream(frames, 150, 30), theirs['raw'].stream(frames, 90, 30)
        floor = echo['raw'].stream(frames, 60, 30)
        note = f'{run}; {ECHO} takes {1000 * floor.median:.1f} ms'
        work = f'VGA at 30 Hz to /place/room, crfh, {size} basis vectors'
        yield Row(work, run.median, PEER, peer.median, note=note)

        ours['raw'].unplug()
        large = jpeg(images[:3], FULL_HD)
        run, peer = (side['JPEG'].stream(large, 10, 5) for side in (ours, theirs))
        work = '1080p JPEG at 5 Hz to /place/room, crfh'
        yield Row(work, run.median, PEER, peer.median, note=str(run))


def default_rows(bench, taught, images):
    model, size = bench.room_model(taught, 'crfh,sift')
    frames = raw(images, VGA)
    with bench.nodes(ROOM_NODES, model_file=model, max_rate=0) as (probe, processes):
        sensor = camera(probe)
        sensor.connect(frames[0])
        run = sensor.stream(frames, 150, 30)
        work = f'VGA at 30 Hz to /place/room, crfh,sift, {size} basis vectors'
        yield Row(work, run.median, note=str(run))

        yield from parked_rows('crfh,sift', sensor, processes, images, (30, 5))
        yield idle_row('both nodes', processes)

        taken = []
        for number in range(3):
            sensor.stream(frames[10 * number :], 10, 5)
            taken.append(correction_seconds(probe, 'place', f'new room {number}'))
        yield Row('/place/correct, two seconds of a new room', statistics.median(taken))


def network_rows(bench, taught, images):
    if 'patches' not in installed_cues():
        raise Unavailable('it needs the network, so run `oisvm-place embedding export`')
    model, _ = bench.room_model(taught, 'patches')
    with bench.nodes(ROOM_NODES, model_file=model) as (probe, processes):
        yield from parked_rows('patches', camera(probe), processes, images, [5])


def parked_rows(cues, sensor, processes, images, rates):
    standing, frames = raw(parked(cv2.resize(images[0], VGA), 10), VGA), raw(images, VGA)
    for rate in rates:
        ours, driving = (load(sensor, each, rate, processes) for each in (standing, frames))
        work = f'Processor time in a parked second, both nodes, {cues}, VGA at {rate} Hz'
        yield Row(work, ours, 'The same, driving', driving, 5, PARKED)


def load(sensor, frames, rate, processes):
    """Return the processor time in a second of a stream, once it has run for a while."""
    sensor.connect(frames[0])
    sensor.send(frames, rate + 1, rate)
    before = sum(map(cpu_seconds, processes.values()))
    sensor.send(frames, LOAD_SECONDS * rate, rate)
    return (sum(map(cpu_seconds, processes.values())) - before) / LOAD_SECONDS


def pipe_rows(bench):
    model = bench.ros.folder / 'pipe.oisvm'
    with PipeInspector(model) as inspector:
        inspector.teach(Drive(seed=1, scans=3000).sweeps())
    with (
        bench.nodes(['pipe_node'], model_file=model) as (probe, processes),
        bench.peer() as (peer, _),
    ):
        ours, echo = (Sensor(each, 'scan', msg.PipeState, 'pipe/state') for each in (probe, peer))
        for beams in 3600, 360:
            sweeps = Drive(seed=2, scans=300, beams=beams).sweeps()
            scans = [scan_message(sweep.scan, 0) for sweep in sweeps]
            run, floor = ours.stream(scans, 300, 100), echo.stream(scans, 200, 100)
            note = f'simulated; {run}; {ECHO} takes {1000 * floor.median:.1f} ms'
            yield Row(f'{beams:,} beams at 100 Hz to /pipe/state', run.median, note=note)
        yield idle_row('pipe_node', processes)
        taken = correction_seconds(probe, 'pipe', 'roots')
        yield Row(
            '/pipe/correct, a new kind of defect', taken, note='simulated; 3,000 scans taught'
        )


def correction_seconds(probe, subject, label):
    start = time.perf_counter()
    reply = probe.call(srv.Correct, f'{subject}/correct', label=label)
    assert reply.success, reply.message
    return time.perf_counter() - start


def idle_row(name, processes):
    before = sum(map(cpu_seconds, processes.values()))
    time.sleep(LOAD_SECONDS)
    share = (sum(map(cpu_seconds, processes.values())) - before) / LOAD_SECONDS
    return Row(f'Processor time in an idle second, {name}', share)
