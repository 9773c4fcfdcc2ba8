"""What real cameras send, through one pair of nodes that knows three rooms."""

import time
from array import array
from contextlib import ExitStack

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from local_ros import paused
from oisvm_place import msg, srv
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.rooms.messages import image_message
from ros_probe import Probe, wait_for

NAMES = ['a', 'b', 'c']


@pytest.fixture(scope='module')
def camera(shared_robot, camera_of, views):
    shared_robot.start('camera_node')
    shared_robot.start('learner_node', silence_seconds=600)
    camera = camera_of(shared_robot)
    for name, frames in zip(NAMES, views):
        start = camera.stamp + 0.1
        camera.show(*frames[:12])
        assert camera.probe.call(srv.Correct, 'place/correct', label=name, start=start).success
    return camera


@pytest.fixture
def picture(views):
    return views[1][6]


@pytest.fixture
def republish(camera, shared_robot):
    """Replaces the camera's driver with one of another kind."""
    camera.probe.remove(camera.publisher)
    with ExitStack() as drivers:

        def replace(kind, topic='image', qos=10):
            drivers.close()
            driver = drivers.enter_context(Probe(shared_robot.namespace))
            camera.publisher = driver.publisher(kind, topic, qos)

        yield replace
    camera.publisher = camera.probe.publisher(Image, 'image')


def raw(encoding, pixels, padding=0, big_endian=False):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return Image(
        encoding=encoding,
        height=pixels.shape[0],
        width=pixels.shape[1],
        step=rows.shape[1],
        is_bigendian=big_endian,
        data=array('B', rows.tobytes()),
    )


def compressed(picture, format):
    data = cv2.imencode('.png' if 'png' in format else '.jpg', picture)[1]
    return CompressedImage(format=format, data=array('B', data.tobytes()))


def mosaic(bgr, pattern):
    pixels = np.empty(bgr.shape[:2], np.uint8)
    for (row, column), color in zip(np.ndindex(2, 2), pattern):
        pixels[row::2, column::2] = bgr[row::2, column::2, 'bgr'.index(color)]
    return pixels


def uyvy(bgr):
    blue, green, red = np.moveaxis(bgr / 255, 2, 0)
    luma = 16 + 65.5 * red + 128.6 * green + 25 * blue
    chroma = 128 - 37.8 * red - 74.2 * green + 112 * blue
    chroma[:, 1::2] = (128 + 112 * red - 93.8 * green - 18.2 * blue)[:, ::2]
    return np.dstack([chroma, luma]).round().astype(np.uint8)


def in_every_encoding(bgr):
    gray = bgr.mean(axis=2).round().astype(np.uint8)
    alpha = np.full_like(gray, 255)
    pixels = {
        'bgr8': bgr,
        '8UC3': bgr,
        'rgb8': bgr[..., ::-1],
        'bgra8': np.dstack([bgr, alpha]),
        'rgba8': np.dstack([bgr[..., ::-1], alpha]),
        **dict.fromkeys(['mono8', '8UC1'], gray),
        **dict.fromkeys(['yuv422', 'uyvy'], uyvy(bgr)),
        **dict.fromkeys(['yuv422_yuy2', 'yuyv'], uyvy(bgr)[..., ::-1]),
        **{f'bayer_{each}8': mosaic(bgr, each) for each in ['rggb', 'bggr', 'gbrg', 'grbg']},
    }
    yield from (raw(name, np.ascontiguousarray(each)) for name, each in pixels.items())
    deep = gray.astype(np.uint16) * 256 + 77
    yield raw('mono16', deep.astype('<u2'))
    yield raw('mono16', deep.astype('>u2'), big_endian=True)


def test_every_encoding_gives_the_same_room(camera, picture):
    answers = [(each.encoding, camera.show(each).top_label) for each in in_every_encoding(picture)]
    assert [answer for answer in answers if answer[1] != 'b'] == []


def test_padded_rows_give_the_same_features(camera, picture):
    features = camera.probe.listen(msg.Features, 'place/features')
    wait_for(lambda: camera.show(picture) and features)
    last = camera.show(raw('bgr8', picture), raw('bgr8', picture, padding=13))
    wait_for(lambda: features[-1].header == last.header)
    assert [each.name for each in features[-1].arrays] == ['crfh', 'sift']
    assert features[-1].arrays == features[-2].arrays


def test_the_size_may_change_from_tiny_to_4k(camera, picture):
    for size in [(160, 120), (3840, 2160), (640, 480)]:
        assert camera.show(cv2.resize(picture, size)).top_label == 'b'


def test_bad_frames_are_skipped_and_counted_by_cause(camera, shared_robot, picture):
    short = raw('bgr8', picture)
    short.data = short.data[:1000]
    for bad in [Image(encoding='bgr8'), short, raw('32FC1', np.ones((48, 64), np.float32))] * 2:
        camera.send_unusable(bad)
        assert camera.show(picture).top_label == 'b'
    diagnostics = camera.probe.diagnostics('camera_node')
    for cause in ['empty', 'too little data', 'depth']:
        assert [count for key, count in diagnostics.items() if cause in key] == ['2']
        assert shared_robot.log('camera_node').count(cause) == 1


def test_a_featureless_frame_is_unknown_and_is_not_learned(camera, picture):
    start = camera.stamp + 0.1
    for level in [0, 128, 255]:
        room = camera.show(np.full_like(picture, level))
        assert room.label == ''
        assert np.isfinite([room.confidence, room.novelty, *room.scores]).all()
    assert not camera.probe.call(srv.Correct, 'place/correct', label='dark', start=start).success


def test_frames_that_come_too_fast_are_dropped_for_the_newest(camera, shared_robot, picture):
    message, before = raw('bgr8', picture), len(camera.rooms)
    with paused(shared_robot.processes['camera_node']):
        last = [camera.send(message) for _ in range(100)][-1]
    wait_for(lambda: camera.rooms[-1].header == last)
    assert len(camera.rooms) - before < 100
    wait_for(lambda: int(camera.probe.diagnostics('camera_node')['dropped']) > 0)


def test_a_fast_camera_is_thinned_to_max_rate(camera, picture):
    before = len(camera.rooms)
    for _ in range(30):
        camera.stamp += 1 / 30 - 0.2
        camera.send(picture)
        time.sleep(0.01)
    camera.stamp += 0.2
    camera.show(picture)
    assert len(camera.rooms) - before <= 7


def test_frames_without_stamps_can_be_recognized_and_taught(camera, picture):
    before = len(camera.rooms)
    while len(camera.rooms) < before + 3:
        camera.publisher.publish(image_message(picture, Header()))
        time.sleep(0.2)
    assert camera.rooms[-1].top_label == 'b'
    assert camera.rooms[-1].header.stamp.sec == pytest.approx(time.time(), abs=60)
    assert camera.probe.call(srv.Correct, 'place/correct', label='b').success


def test_a_correction_never_reaches_across_a_jump_back(camera, views):
    camera.show(*views[0][:5])
    camera.stamp -= 1.5
    camera.show(*views[1][:2])
    assert camera.probe.call(srv.Correct, 'place/correct', label='b').lesson.samples == 2


def test_when_the_camera_stops_the_room_is_unknown_and_the_tour_ends(camera, shared_robot, picture):
    names = camera.probe.listen(String, 'place/room_name', latched())
    wait_for(lambda: camera.show(picture) and names and names[-1].data == 'b')
    assert camera.probe.call(srv.Label, 'place/start_tour', label='b').success
    assert shared_robot.set_parameter('learner_node', 'silence_seconds', 0.1).successful
    wait_for(lambda: names[-1].data == '')
    wait_for(lambda: camera.probe.diagnostics('learner_node')['tour'] == '')
    assert 'No tour' in camera.probe.call(Trigger, 'place/stop_tour').message
    refusal = camera.probe.call(srv.Correct, 'place/correct', label='b')
    assert shared_robot.set_parameter('learner_node', 'silence_seconds', 600).successful
    assert not refusal.success
    assert 'interval' in refusal.message


@pytest.mark.parametrize('topic', ['image', 'image/compressed'])
def test_compressed_frames_work_and_a_broken_one_is_skipped(camera, republish, picture, topic):
    republish(CompressedImage, topic)
    camera.connect(compressed(picture, 'jpeg'))
    camera.send_unusable(CompressedImage(format='jpeg', data=b'\xff\xd8\xff\xe0 is no picture'))
    for format in ['jpeg', 'jpg', 'png', 'rgb8; jpeg compressed bgr8']:
        assert camera.show(compressed(picture, format)).top_label == 'b'
    assert any('broken' in key for key in camera.probe.diagnostics('camera_node'))


def test_a_best_effort_publisher_is_received(camera, republish, picture):
    republish(Image, qos=qos_profile_sensor_data)
    camera.connect(picture)
    assert camera.show(cv2.resize(picture, (640, 480))).top_label == 'b'


def test_real_frames_pass_raw_and_compressed_but_not_depth(camera, republish, picture, data):
    from rosbags.highlevel import AnyReader

    passed = refused = 0
    for name, kind in [('raw', Image), ('compressed', CompressedImage)]:
        republish(kind)
        camera.connect(picture if kind is Image else compressed(picture, 'jpeg'))
        with AnyReader([data / f'bags/camera-{name}-ros1.bag']) as bag:
            found = [
                bag.deserialize(blob, each.msgtype)
                for each, _, blob in bag.messages()
                if each.msgtype.endswith(f'/{kind.__name__}')
            ]
        for recorded in found:
            names = kind.get_fields_and_field_types().keys() - {'header', 'data'}
            fields = {field: getattr(recorded, field) for field in names}
            message = kind(data=array('B', recorded.data.tobytes()), **fields)
            if (fields.get('encoding') or fields['format']).startswith(('16UC1', '32FC1')):
                camera.send_unusable(message)
                refused += 1
            else:
                camera.connect(message)
                passed += camera.rooms[-1].top_label in NAMES
    assert (passed, refused) == (6, 2)
