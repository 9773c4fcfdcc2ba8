"""The installed nodes run as separate processes, on loopback, each group in its own namespace."""

import itertools
import os
import time
from pathlib import Path

import pytest

if 'AMENT_PREFIX_PATH' not in os.environ:  # The library and its tests work without ROS.
    collect_ignore_glob = ['*']

ROOT = Path(__file__).parents[2]


class Robot:
    """Some nodes, their logs, and a probe beside them."""

    def __init__(self, ros, probe, namespace):
        self.ros, self.probe, self.namespace = ros, probe, namespace
        self.processes = {}

    def start(self, name, *more, popen=(), **parameters):
        with self._log_file(name).open('a') as log:
            streams = {'stdout': log, 'stderr': log, **dict(popen)}
            self.processes[name] = self.ros.start(name, parameters, self.namespace, more, **streams)
        return self.processes[name]

    def finish(self, name, **parameters):
        """Run an executable to its end, and return its exit code."""
        return self.start(name, **parameters).wait(300)

    def set_parameter(self, node, name, value):
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        reply = self.probe.call(SetParameters, f'{node}/set_parameters', parameters=parameters)
        return reply.results[0]

    def log(self, name):
        return self._log_file(name).read_text()

    def _log_file(self, name):
        return self.ros.folder / f'{self.namespace}-{name}.log'


@pytest.fixture(scope='module')
def ros():
    from local_ros import LocalRos

    with LocalRos() as ros:
        yield ros


@pytest.fixture(scope='module')
def robots(ros):
    """Returns a generator function that makes a `Robot`, and then stops and checks it."""
    from local_ros import stop
    from ros_probe import Probe

    numbers = itertools.count()

    def make():
        namespace = f'robot{next(numbers)}'
        with Probe(namespace) as probe:
            robot = Robot(ros, probe, namespace)
            yield robot
            stop(*robot.processes.values())
        for name in robot.processes:
            print(robot.log(name))  # Shown with a failure.
            assert 'Traceback' not in robot.log(name)

    return make


@pytest.fixture
def robot(robots):
    yield from robots()


@pytest.fixture(scope='module')
def shared_robot(robots):
    yield from robots()


@pytest.fixture(scope='session')
def views():
    """Frames of each simulated room, in time order."""
    from oisvm_place.recordings.recording import open_recording

    rooms = {}
    for frame in open_recording(ROOT / 'rosbags/rooms_teach').frames():
        if frame.label:
            rooms.setdefault(frame.label, []).append(frame.image)
    return list(rooms.values())


class Camera:
    """Publishes frames at 5 Hz of header time, as fast as they are answered."""

    def __init__(self, probe):
        from oisvm_place.msg import Room
        from sensor_msgs.msg import Image

        self.probe, self.stamp = probe, 1000.0
        self._skipped = 0
        self.rooms = probe.listen(Room, 'place/room')
        self.publisher = probe.publisher(Image, 'image')

    def connect(self, image):
        """Repeat a frame until the camera node and the learner have found each other."""
        from ros_probe import wait_for

        before = len(self.rooms)
        wait_for(lambda: self.send(image) and time.sleep(0.2) or len(self.rooms) > before)
        self.show(image)

    def send_unusable(self, frame):
        """Wait until it is skipped, since a slow node would drop it for the next frame."""
        from ros_probe import wait_for

        def skipped():
            return int(self.probe.diagnostics('camera_node')['skipped'])

        self._skipped += 1
        self.send(frame)
        wait_for(lambda: skipped() == self._skipped)

    def send(self, frame):
        from oisvm_place.nodes.common.messages import header_at
        from oisvm_place.nodes.rooms.messages import image_message

        self.stamp += 0.2
        header = header_at(self.stamp, 'camera')
        message = frame if hasattr(frame, 'header') else image_message(frame, header)
        message.header = header
        self.publisher.publish(message)
        return header

    def show(self, *frames):
        """Return the answer to the last of `frames`, which are arrays or messages."""
        from ros_probe import wait_for

        for frame in frames:
            header = self.send(frame)
            wait_for(lambda sent=header: self.rooms and self.rooms[-1].header == sent)
        return self.rooms[-1]


@pytest.fixture(scope='session')
def camera_of(views):
    """Returns a function that connects a `Camera` to a robot's running nodes."""

    def connect(robot):
        camera = Camera(robot.probe)
        camera.connect(views[0][0])
        return camera

    return connect
