"""`oisvm-place label` on a simulated bag of an hour, from the command's start to its pictures."""

import asyncio
import json
import os
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import cv2
import numpy as np
from harness import Row

from oisvm_place.recordings.bag_file import standard_types
from oisvm_place.simulation.building import Building
from oisvm_place.web.feed import CONFIRMATION
from rosbags import rosbag1, rosbag2

START, SECONDS, RATE, ODOMETRY_PER_FRAME, SEEKS = 1_700_000_000, 3600, 15, 3, 40
IMAGE, ODOMETRY = 'sensor_msgs/msg/CompressedImage', 'nav_msgs/msg/Odometry'


def rows():
    pictures = [cv2.imencode('.jpg', frame.image)[1].ravel() for frame in Building().tour()]
    for storage in 'MCAP', 'SQLITE3', 'ROS 1':
        with tempfile.TemporaryDirectory() as folder:
            bag = write_bag(Path(folder), storage, pictures)
            yield from asyncio.run(session(bag, storage))


def write_bag(folder, storage, pictures):
    """Each picture is serialized once. The stamp follows four bytes in both ROS 1 and CDR."""
    ros1 = storage == 'ROS 1'
    store, path = standard_types(1 if ros1 else 2), folder / ('hour.bag' if ros1 else 'hour')
    zero = store.types['builtin_interfaces/msg/Time'](0, 0)
    header = store.types['std_msgs/msg/Header'](*[0] * ros1, zero, 'camera')
    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
    images = [bytes(serialize(store.types[IMAGE](header, 'jpeg', p), IMAGE)) for p in pictures]
    still = images[0][:4] + bytes(720)
    if ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    with writer:
        camera = writer.add_connection('/camera', IMAGE, typestore=store)
        odometry = writer.add_connection('/odom', ODOMETRY, typestore=store)
        for count in range(SECONDS * RATE):
            at, image = START * 10**9 + count * 10**9 // RATE, images[count // RATE % len(images)]
            writer.write(
                camera, at, image[:4] + struct.pack('<II', *divmod(at, 10**9)) + image[12:]
            )
            for step in range(ODOMETRY_PER_FRAME):
                writer.write(odometry, at + step * 10**7, still)
    return path


async def session(bag, storage):
    command = [sys.executable, '-P', '-m', 'oisvm_place.cli', 'label', bag, '--no-browser']
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=bag.parent, stdout=subprocess.PIPE, text=True) as desk:
        try:
            link, status = desk.stdout.readline().split()[-1], Path(f'/proc/{desk.pid}')
            async with aiohttp.ClientSession(raise_for_status=True) as client:
                await seek(client, link, START)
                opened, busy = time.perf_counter() - began, cpu_seconds(status)
                stamps = START + np.random.default_rng(0).uniform(0, SECONDS, SEEKS)
                seeks = [await seek(client, link, stamp) for stamp in stamps]
                await cuts_proposed(client, link)
            proposed, all_busy = time.perf_counter() - began, cpu_seconds(status)
            peak = int(re.search(r'VmHWM:\s*(\d+)', (status / 'status').read_text())[1]) / 1000
        finally:
            desk.terminate()
            desk.communicate()
    slowest = f'Slowest of {SEEKS}: {1000 * max(seeks):.0f} ms, while cuts are sought'
    return [
        Row(f'Open an hour, {storage}', opened, note=f'{busy:.2f} s of CPU. Target: 3 s'),
        Row(f'Seek, {storage}', statistics.median(seeks), note=f'{slowest}. Target: 200 ms'),
        Row(
            f'Propose its cuts, {storage}',
            proposed,
            note=f'{all_busy:.1f} s of CPU. Peak memory: {peak:.0f} MB. Target: 300 MB',
        ),
    ]


async def seek(client, link, stamp):
    began = time.perf_counter()
    async with client.get(f'{link}picture?stamp={stamp}') as response:
        await response.read()
    return time.perf_counter() - began


async def cuts_proposed(client, link):
    async with client.ws_connect(f'{link}feed') as feed:
        while json.loads(await feed.receive_bytes()) != ['jobs', {}]:
            await feed.send_str(CONFIRMATION)


def cpu_seconds(status):
    user, system = (status / 'stat').read_text().rpartition(')')[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf('SC_CLK_TCK')
