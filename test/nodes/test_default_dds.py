"""Large frames from a driver with default DDS settings.

Those settings use every network interface, so the test runs this file as a script in a network
namespace that has only loopback.
"""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from local_ros import LocalRos, paused
from oisvm_place import msg
from oisvm_place.features.cues import Extractor
from oisvm_place.features.settings import CueSettings
from oisvm_place.nodes.common.messages import header_at
from oisvm_place.nodes.rooms.messages import features_message, image_message
from ros_probe import Probe, wait_for

ISOLATED = [
    'unshare',
    '--map-root-user',
    '--net',
    'sh',
    '-c',
    'ip link set lo up && exec "$@"',
    'sh',
]


def test_a_reliable_driver_loses_nothing_and_a_best_effort_one_is_told_the_cure():
    try:
        subprocess.run([*ISOLATED, 'true'], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip('a network namespace cannot be made here')
    run = subprocess.run(
        [*ISOLATED, sys.executable, '-P', __file__],
        capture_output=True,
        text=True,
        env=os.environ | {'PYTHONPATH': os.pathsep.join(sys.path)},
    )
    assert run.returncode == 0, run.stderr


def drive_a_camera_node(ros, probe):
    log = ros.folder / 'camera.log'
    camera = ros.start('camera_node', {}, stderr=log.open('w'))
    ros.start('learner_node', {'cues': 'crfh', 'max_rate': 0})
    picture = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (90, 160, 3), 'u1'), (1920, 1080)
    )
    frame = image_message(picture, header_at(1))
    expected = features_message(Extractor(CueSettings(cues='crfh'))(picture), frame.header)
    features = probe.listen(msg.Features, 'place/features')

    reliable = probe.publisher(Image, 'image')
    wait_for(lambda: reliable.publish(frame) or time.sleep(1) or features)
    for stamp in range(2, 12):
        frame.header = header_at(stamp)
        reliable.publish(frame)
        wait_for(lambda: features[-1].header == frame.header)
        assert features[-1].arrays == expected.arrays
    probe.remove(reliable)

    best_effort = probe.publisher(Image, 'image', qos_profile_sensor_data)
    small = image_message(picture[:48, :64], header_at(20))

    def lose_frames():
        """Default buffers hold less than one frame, so none survives until the node reads again."""
        for _ in range(12):
            before = len(features)
            best_effort.publish(small)
            with suppress(TimeoutError):
                wait_for(lambda count=before: len(features) > count, 0.2)
        with paused(camera):
            for _ in range(8):
                best_effort.publish(frame)

    warning = r'messages on /image were lost.*fastdds-large-frames\.xml'
    wait_for(lambda: lose_frames() or re.search(warning, log.read_text()))


if __name__ == '__main__':
    with LocalRos() as ros:
        del os.environ['FASTRTPS_DEFAULT_PROFILES_FILE']
        del os.environ['FASTDDS_DEFAULT_PROFILES_FILE']
        with Probe() as probe:
            drive_a_camera_node(ros, probe)
