"""The robot's page: how soon a picture is on it, and what its viewers cost the robot."""

import asyncio
import multiprocessing
import os
import re
import shutil
import statistics
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp
from bench_ros import VGA, camera, raw
from harness import Row, Unavailable
from ros_rig import Run, cpu_seconds

from local_ros import LocalRos, stop
from oisvm_place import RoomRecognizer
from oisvm_place.experiments.rooms import teach
from oisvm_place.recordings.recording import open_recording
from ros_probe import Probe, wait_for

BAGS = Path(__file__).parents[1] / 'rosbags'
RATE, FRAMES, ROUNDS = 5, 20, 5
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
    with LocalRos() as ros, ExitStack() as stack:
        with RoomRecognizer('crfh,sift', model := ros.folder / 'taught.oisvm') as rooms:
            teach(rooms, open_recording(BAGS / 'rooms_teach').frames())
        off, on = (stack.enter_context(Side(ros, model, web)) for web in (False, True))
        yield from cost_rows(off, on, frames)
        yield picture_row(on, frames)


class Side(ExitStack):
    def __init__(self, ros, model, web):
        super().__init__()
        name = 'on' if web else 'off'
        self.probe, self._printed = self.enter_context(Probe(name)), ros.folder / f'{name}.txt'
        copy = shutil.copy(model, ros.folder / f'{name}.oisvm')
        given = {'model_file': copy, 'web': web, 'web_port': 0}
        with self._printed.open('w') as printed:
            self._nodes = [
                ros.start(node, given, name, ['--log-level', 'error'], stdout=printed)
                for node in ('camera_node', 'learner_node')
            ]
        self.callback(stop, *self._nodes)
        self.camera = camera(self.probe)

    @property
    def link(self):
        return wait_for(lambda: re.search(r'http://\S+', self._printed.read_text()))[0]

    def measure(self, frames):
        """Return the delays, and the share of a core that the nodes took."""
        self.camera.connect(frames[0])
        before, start = sum(map(cpu_seconds, self._nodes)), time.monotonic()
        delays = self.camera.stream(frames, FRAMES, RATE).delays
        return delays, (sum(map(cpu_seconds, self._nodes)) - before) / (time.monotonic() - start)


def cost_rows(off, on, frames):
    results = []
    for _ in range(ROUNDS):
        without, unwatched = off.measure(frames), on.measure(frames)
        with viewers(on):
            results.append([without, unwatched, on.measure(frames)])
    delays, loads = [], []
    for rounds in zip(*results):
        delays.append(statistics.median(delay for each, _ in rounds for delay in each))
        loads.append(statistics.median(load for _, load in rounds))
    for side, who in (1, 'no viewer'), (2, f'{VIEWERS} viewers'):
        note = (
            f'{delays[side] / delays[0] - 1:+.1%} of delay; the nodes take {loads[side]:.1%} of a '
            f'core against {loads[0]:.1%}; simulated frames at {RATE} Hz'
        )
        yield Row(f'VGA frame to room, with {who}', delays[side], OFF, delays[0], note=note)


@contextmanager
def viewers(side):
    """Phones draw on processors of their own, so these only take and confirm each message."""
    process = multiprocessing.get_context('spawn').Process(target=watch, args=[side.link])
    process.start()
    try:
        wait_for(lambda: side.probe.node.count_subscribers('place/picture'))
        yield
        assert process.is_alive(), 'A viewer was dropped.'
    finally:
        process.terminate()
        process.join()
    wait_for(lambda: not side.probe.node.count_subscribers('place/picture'))


def watch(link):
    async def view(session):
        async with session.ws_connect(f'{link}feed') as feed:
            async for _ in feed:
                await feed.send_str('ok')
        os._exit(1)

    async def view_all():
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(view(session) for _ in range(VIEWERS)))

    asyncio.run(view_all())


def picture_row(side, frames):
    if not (chromium := shutil.which('chromium')):
        raise Unavailable('install chromium')
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=['--disable-gpu']).new_page()
        page.goto(side.link)
        page.get_by_text('Connected').wait_for()
        side.camera.stream(frames, RATE, RATE)
        page.evaluate(NOTE_PAINTS)
        side.camera.stream(frames, ROUNDS * FRAMES, RATE)
        painted = {float(stamp): at for stamp, at in page.evaluate('painted').items()}
    answered = side.camera.answered()
    run = Run(
        len(answered), [painted[each] - at for each, at in answered.items() if each in painted]
    )
    return Row('An answer to its picture, painted in Chromium', run.median, note=str(run))
