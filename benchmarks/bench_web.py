"""The robot's page: how soon a picture is on it, and what its viewers cost the robot."""

import asyncio
import multiprocessing
import os
import re
import shutil
import statistics
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import aiohttp
from bench_ros import ROOM_NODES, VGA, camera, raw
from harness import Row, Unavailable
from ros_rig import Run, Sensor, cpu_seconds

from local_ros import LocalRos, stop
from oisvm_place import PipeInspector, RoomRecognizer, msg
from oisvm_place.experiments.rooms import teach
from oisvm_place.nodes.pipes.playback import scan_message
from oisvm_place.recordings.recording import open_recording
from oisvm_place.web.feed import CONFIRMATION
from ros_probe import Probe, wait_for

BAGS = Path(__file__).parents[1] / 'rosbags'
RATE, SCAN_RATE = 5, 10  # Hz.
ROUNDS, SECONDS = 5, 4
VIEWERS = 5
OFF = 'the same nodes with web:=false'
# The second animation frame after a change comes once the first has been painted.
NOTE_PAINTS = """() => {
  window.painted = {};
  const now = () => Date.now() / 1000;
  new MutationObserver(() => {
    const { stamp } = document.querySelector('.screen img').dataset;
    requestAnimationFrame(() => requestAnimationFrame(() => (painted[stamp] ??= now())));
  }).observe(document.querySelector('.screen'), { childList: true });
}"""


def rows():
    images = [frame.image for frame in open_recording(BAGS / 'rooms_test').frames()][::10]
    frames = raw(images, VGA)
    scans = [scan_message(each.scan, 0) for each in open_recording(BAGS / 'pipe_test').sweeps()]
    with LocalRos() as ros:
        with RoomRecognizer('crfh,sift', rooms_file := ros.folder / 'rooms.oisvm') as rooms:
            teach(rooms, open_recording(BAGS / 'rooms_teach').frames())
        with PipeInspector(pipe_file := ros.folder / 'pipe.oisvm') as pipe:
            pipe.teach(open_recording(BAGS / 'pipe_teach').sweeps())
        side = partial(Side, ros, rooms_file, ROOM_NODES, camera)
        with side(web=False) as off, side(web=True) as on:
            yield from cost_rows('VGA frame to room', off, on, frames, RATE)
            yield picture_row(on, frames)
        side = partial(Side, ros, pipe_file, ['pipe_node'], lidar)
        with side(web=False) as off, side(web=True) as on:
            yield from cost_rows('Scan to state', off, on, scans, SCAN_RATE)


def lidar(probe):
    return Sensor(probe, 'scan', msg.PipeState, 'pipe/state')


class Side(ExitStack):
    def __init__(self, ros, model, nodes, sensor_of, web):
        super().__init__()
        name = f'{model.stem}_{"on" if web else "off"}'
        self._printed = ros.folder / f'{name}.txt'
        copy = shutil.copy(model, ros.folder / f'{name}.oisvm')
        given, quiet = {'model_file': copy, 'web': web, 'web_port': 0}, ['--log-level', 'error']
        self.sensor = sensor_of(self.enter_context(Probe(name)))
        with self._printed.open('w') as printed:
            self._nodes = [ros.start(node, given, name, quiet, stdout=printed) for node in nodes]
        self.callback(stop, *self._nodes)

    @property
    def link(self):
        return wait_for(lambda: re.search(r'http://\S+', self._printed.read_text()))[0]

    def measure(self, messages, rate):
        """Return the delays, and the share of a core that the nodes took."""
        self.sensor.connect(messages[0])
        before, start = sum(map(cpu_seconds, self._nodes)), time.monotonic()
        delays = self.sensor.stream(messages, SECONDS * rate, rate).delays
        return delays, (sum(map(cpu_seconds, self._nodes)) - before) / (time.monotonic() - start)


def cost_rows(work, off, on, messages, rate):
    results = []
    for _ in range(ROUNDS):
        without, unwatched = off.measure(messages, rate), on.measure(messages, rate)
        with viewers(on.link):
            results.append([without, unwatched, on.measure(messages, rate)])
    delays, loads = [], []
    for rounds in zip(*results):
        delays.append(statistics.median(delay for each, _ in rounds for delay in each))
        loads.append(statistics.median(load for _, load in rounds))
    for side, who in (1, 'no viewer'), (2, f'{VIEWERS} viewers'):
        note = (
            f'{delays[side] / delays[0] - 1:+.1%} of delay; {loads[side]:.1%} of a core against '
            f'{loads[0]:.1%}; simulated, at {rate} Hz'
        )
        yield Row(f'{work}, with {who}', delays[side], OFF, delays[0], note=note)


@contextmanager
def viewers(link):
    """Phones draw on processors of their own, so these only take and confirm each message."""
    spawn = multiprocessing.get_context('spawn')
    process = spawn.Process(target=watch, args=[link, ready := spawn.Event()])
    process.start()
    try:
        wait_for(ready.is_set)
        yield
        assert process.is_alive(), 'A viewer was dropped.'
    finally:
        process.terminate()
        process.join()


def watch(link, ready):
    async def confirm(feed):
        async for _ in feed:
            await feed.send_str(CONFIRMATION)
        os._exit(1)

    async def view():
        async with aiohttp.ClientSession() as session:
            feeds = [await session.ws_connect(f'{link}feed') for _ in range(VIEWERS)]
            ready.set()
            await asyncio.gather(*map(confirm, feeds))

    asyncio.run(view())


def picture_row(side, frames):
    if not (chromium := shutil.which('chromium')):
        raise Unavailable('install chromium')
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=['--disable-gpu']).new_page()
        page.goto(side.link)
        page.get_by_text('Connected').wait_for()
        side.sensor.stream(frames, RATE, RATE)
        page.evaluate(NOTE_PAINTS)
        side.sensor.stream(frames, ROUNDS * SECONDS * RATE, RATE)
        painted = {float(stamp): at for stamp, at in page.evaluate('painted').items()}
    answered = side.sensor.answered()
    run = Run(
        len(answered), [painted[each] - at for each, at in answered.items() if each in painted]
    )
    return Row('An answer to its picture, painted in Chromium', run.median, note=str(run))
