"""Decoding frames and reading recordings, beside plain rosbags, OpenCV and NumPy."""

import contextlib
import io
import shutil
import tarfile
import tempfile
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from harness import Row, data, race
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from oisvm_place.cli.main import main
from oisvm_place.recordings.idol2 import file_name
from oisvm_place.recordings.recording import open_recording
from oisvm_place.recordings.table import read_table
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.sensors.messages import image_from
from oisvm_place.sensors.pose import Pose
from oisvm_place.simulation.building import Building

SIZES = {'VGA': (640, 480), '4K': (3840, 2160)}


def rows():
    for name, size in SIZES.items():
        yield from decoding(name, next(Building().tour(size=size)).image)
    with tempfile.TemporaryDirectory() as folder:
        for encoding in 'jpeg', 'raw':
            yield camera_bag(Path(folder) / encoding, 2000, encoding)
        yield from idol2_sequence(Path(folder) / 'dum_cloudy1', 1000)
        yield lidar_bag('neato-ros2')
        yield lidar_bag('rplidar-a2-ros1.bag')
        yield image_folder()
        yield table(data('tables/satimage.csv'), 'satimage')
        yield table(long_numbers(Path(folder) / 'table.csv'), 'simulated numbers of 19 digits')


def decoding(name, image):
    height, width = image.shape[:2]
    raw = SimpleNamespace(
        height=height, width=width, step=3 * width, encoding='rgb8', is_bigendian=0
    )
    raw.data = image.tobytes()
    ours, theirs = race(lambda: image_from(raw), lambda: plain_image(raw), budget=0.3)
    yield Row(f'rgb8 to pixels, {name}', ours, 'cv2.cvtColor', theirs)

    jpeg = SimpleNamespace(format='jpeg', data=cv2.imencode('.jpg', image)[1])
    ours, theirs = race(lambda: image_from(jpeg), lambda: plain_image(jpeg), budget=0.5)
    shrink = width // image_from(jpeg).shape[1]
    note = f'We decode at 1/{shrink} size' if shrink > 1 else ''
    yield Row(f'JPEG to pixels, {name}', ours, 'cv2.imdecode', theirs, note=note)


def plain_image(message):
    pixels = np.frombuffer(message.data, np.uint8)
    if hasattr(message, 'format'):
        return cv2.imdecode(pixels, cv2.IMREAD_COLOR)
    pixels = pixels.reshape(message.height, message.width, 3)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if message.encoding == 'rgb8' else pixels


def plain_messages(path, *types):
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
        wanted = [c for c in reader.connections if c.msgtype.endswith(types)]
        for connection, _, serialized in reader.messages(wanted):
            yield reader.deserialize(serialized, connection.msgtype)


def camera_bag(path, frames, encoding):
    image = next(Building().tour()).image
    with BagWriter(path, encoding) as bag:
        for count in range(1, frames + 1):
            bag.odometry(count / 5, Pose(count, 0, 0))
            bag.image(count / 5, image)

    def plain():
        messages = plain_messages(path, 'Image', 'Odometry')
        return [m.pose if hasattr(m, 'pose') else plain_image(m).shape for m in messages]

    ours, theirs = race(lambda: [f.image.shape for f in open_recording(path).frames()], plain)
    work = f'Read a bag of {frames:,} {encoding} frames with odometry'
    return Row(work, ours, 'rosbags and OpenCV', theirs)


def idol2_sequence(folder, frames):
    png = cv2.imencode('.png', next(Building().tour()).image)[1].tobytes()
    folder.mkdir()
    for count in range(1, frames + 1):
        (folder / file_name(count / 5, 'CR', Pose(count, 0, 0))).write_bytes(png)
    archive = shutil.make_archive(folder, 'tar', folder)

    def plain():
        with tarfile.open(archive) as tar:
            files = (tar.extractfile(member).read() for member in tar if member.isfile())
            return [plain_image(SimpleNamespace(format='png', data=file)).shape for file in files]

    ours, theirs = race(lambda: [f.image.shape for f in open_recording(archive).frames()], plain)
    work = f'Read an IDOL2 tar file of {frames:,} frames'
    yield Row(work, ours, 'tarfile and OpenCV', theirs)

    def convert():
        with contextlib.redirect_stdout(io.StringIO()):
            main(['convert', str(folder), str(folder.with_suffix('.ros'))])
        shutil.rmtree(folder.with_suffix('.ros'))

    ours, floor = race(convert, plain, rounds=2)
    note = f'Decoding the PNG files alone takes {floor / ours:.0%} of this'
    yield Row(f'`convert` {frames:,} IDOL2 frames to a bag', ours, note=note)


def lidar_bag(name):
    path = data('bags') / name
    ours, theirs = race(
        lambda: list(open_recording(path).sweeps()),
        lambda: list(plain_messages(path, 'LaserScan', 'Odometry')),
    )
    return Row(f'Read the scans of {name}', ours, 'rosbags', theirs)


def image_folder():
    path = data('gardens-point/day_left')
    ours, theirs = race(
        lambda: [frame.image.shape for frame in open_recording(path).frames()],
        lambda: [cv2.imread(str(file)).shape for file in sorted(path.glob('*/*.jpg'))],
    )
    return Row('Read a folder of 200 photographs', ours, 'cv2.imread', theirs)


def long_numbers(path):
    values = np.column_stack([np.random.default_rng(0).normal(size=(5000, 30)), np.ones(5000)])
    np.savetxt(path, values, ['%.18e'] * 30 + ['%d'], ',')
    return path


def table(path, name):
    ours, theirs = race(
        lambda: read_table(path), lambda: np.loadtxt(path, delimiter=',', skiprows=1)
    )
    return Row(f'Read {len(read_table(path)[1]):,} rows of {name}', ours, 'numpy.loadtxt', theirs)
