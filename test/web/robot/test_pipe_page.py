"""The page of a pipe in a browser, against the real pipe node."""

import math
import re
import zipfile

import numpy as np
import pytest
from sensor_msgs.msg import LaserScan

from oisvm_place import msg, srv
from oisvm_place.features.scan import Scan
from oisvm_place.nodes.pipes.playback import scan_message
from oisvm_place.sensors.messages import stamp_of
from ros_probe import wait_for

expect = pytest.importorskip('playwright.sync_api').expect


class Pipe:
    """Sends scans of a 600 mm pipe at 10 Hz of header time, as fast as they are answered."""

    def __init__(self, robot):
        self.probe, self.link, self.stamp = robot.probe, robot.link('pipe_node'), 1000.0
        self._states = self.probe.listen(msg.PipeState, 'pipe/state')
        self._scans = self.probe.publisher(LaserScan, 'scan', 100)
        self._noise = np.random.default_rng(0)

    def drive(self, count, dent=0.0):
        for _ in range(count):
            ranges = 0.3 + self._noise.normal(0, 0.002, 360)
            ranges[90:120] -= dent
            self.stamp += 0.1
            self._scans.publish(scan_message(Scan(ranges, 0, math.tau / 360, 0, 12), self.stamp))
            wait_for(lambda: self._states and stamp_of(self._states[-1]) > self.stamp - 0.05)

    def lessons(self):
        return self.probe.call(srv.ListLessons, 'pipe/lessons').lessons


@pytest.fixture(scope='module')
def pipe(robot):
    robot.start('pipe_node')
    return Pipe(robot)


@pytest.mark.parametrize(('size', 'name'), [('phone', '<b>root</b>'), ('desktop', 'wurzel ü')])
def test_a_finding_is_seen_named_and_reported(pipe, visit, size, name):
    assert pipe.link.startswith('http://127.0.0.1:')
    page = visit(pipe.link, size)
    expect(page.get_by_text('The wall appears here')).to_be_visible()
    pipe.drive(60)
    expect(page.locator('.sizes')).to_have_text(re.compile(r'(59\d|60\d) mm across'))
    expect(page.locator('.axis span').first).to_be_visible()
    columns = page.locator('.strip img').evaluate('(i) => i.decode().then(() => i.naturalWidth)')
    pipe.drive(8, dent=0.05)
    pipe.drive(40)
    page.wait_for_function(f'() => document.querySelector(".strip img").naturalWidth > {columns}')

    page.get_by_role('button', name='Finding 1,').click()
    page.get_by_role('dialog').get_by_label('Name').fill(name)
    page.keyboard.press('Enter')
    expect(page.get_by_role('list', name='Findings')).to_contain_text(f'1. {name}')
    page.get_by_role('button', name='This stretch is healthy').click()
    expect(page.get_by_role('button', name=re.compile('Undo.*healthy'))).to_be_visible()
    assert [lesson.label for lesson in pipe.lessons()][-2:] == [name, 'healthy']

    page.get_by_role('link', name='Report', exact=True).click()
    page.get_by_label('Pipe', exact=True).fill('<i>A-17')
    page.get_by_role('button', name='Write the report').click()
    expect(page.get_by_text('Wrote ')).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role('link', name='Download').click()
    with zipfile.ZipFile(download.value.path()) as archive:
        findings = next(each for each in archive.namelist() if each.endswith('/findings.csv'))
        assert name in archive.read(findings).decode()
    with page.expect_popup() as report:
        page.get_by_role('link', name='Open the report').click()
    expect(report.value.locator('body')).to_contain_text('<i>A-17')
    report.value.close()

    page.get_by_role('button', name='Begin another pipe').click()
    page.get_by_role('button', name='Begin', exact=True).click()
    page.get_by_role('link', name='Inspect').click()
    expect(page.get_by_text('None so far.')).to_be_visible()
    expect(page.get_by_text('The wall appears here')).to_be_visible()
    assert page.locator('b, i').count() == 0
    assert page.evaluate('document.documentElement.scrollWidth') == page.viewport_size['width']
