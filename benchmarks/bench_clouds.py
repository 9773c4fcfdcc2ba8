"""Point clouds of a simulated 3D LiDAR, beside slicing them in NumPy."""

from dataclasses import replace
from types import SimpleNamespace

import cloud_peer
import numpy as np
from harness import Row, race

from oisvm_place import PipeInspector
from oisvm_place.pipes.clouds.slicer import Slicer
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.sensors.point_cloud import cloud_from
from oisvm_place.simulation.pipe import SCAN_RATE, Drive
from oisvm_place.simulation.pipe_lidar import Lidar3D
from oisvm_place.simulation.pipe_wall import Pipework

POINTS = 30_000
PEER = "NumPy, told the axis and the radius; ignores the robot's body"
LIDARS = {
    'spinning about the pipe': Lidar3D(points=POINTS, mounting=(180, -90, 0)),
    'upright': Lidar3D(points=POINTS),
}


def rows():
    for name, lidar in LIDARS.items():
        yield from timed(name, lidar)


def timed(name, lidar):
    sweeps = list(Drive(905, 100, noise=0.004, pipework=Pipework(joints=1.5)).clouds(lidar, []))
    messages = [message_of(sweep.scan.points) for sweep in sweeps]

    def ours():
        slicer = Slicer(PipeSettings())
        return [slicer.add(replace(s, scan=cloud_from(m))) for s, m in zip(sweeps, messages)]

    def theirs():
        forward, left, up = lidar.rotation.as_matrix()
        slicer = cloud_peer.Slicer(np.array([forward, up, -left]), 0.3)
        return [slicer.add(message, sweep.pose.x) for sweep, message in zip(sweeps, messages)]

    with PipeInspector() as inspector:

        def inspect():
            inspector.restart()
            for sweep, message in zip(sweeps, messages):
                inspector.observe(cloud_from(message), sweep.stamp, sweep.pose, sweep.roll)

        times = [taken / len(sweeps) for taken in race(ours, theirs, inspect, budget=3)]
    yield Row(f'Slicing {POINTS:,} points, {name}', times[0], PEER, times[1], 3, 'Simulated')
    period = f'The period at {SCAN_RATE:g} Hz'
    yield Row(f'Cloud to labels, {name}', times[2], period, 1 / SCAN_RATE, 5, 'Simulated')


def message_of(points):
    """With an intensity, as drivers send it."""
    data = np.column_stack([points, np.ones(len(points), np.float32)]).tobytes()
    fields = [SimpleNamespace(name=name, offset=4 * i, datatype=7) for i, name in enumerate('xyzi')]
    size = {'height': 1, 'width': len(points), 'point_step': 16, 'row_step': len(data)}
    return SimpleNamespace(**size, fields=fields, is_bigendian=False, data=data)
