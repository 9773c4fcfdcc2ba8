"""The pipe node, on simulated drives and on what real LiDARs send."""

import math
import os
import pty
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from oisvm_place import PipeInspector, msg, srv
from oisvm_place.cli.main import main
from oisvm_place.features.scan import Scan
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.pipes.playback import scan_message
from oisvm_place.recordings.recording import open_recording
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.simulation.pipe import Defect, Drive
from oisvm_place.simulation.pipe_lidar import Lidar3D
from ros_probe import wait_for

BAGS = Path(__file__).parents[2] / 'rosbags'


class Lidar:
    """Publishes scans of a 600 mm pipe at 10 Hz of header time, as fast as they are answered."""

    def __init__(self, probe):
        self.probe, self.stamp = probe, 1000.0
        self.states = probe.listen(msg.PipeState, 'pipe/state')
        self.findings = probe.listen(msg.Finding, 'pipe/findings', latched(100))
        self._publisher = probe.publisher(LaserScan, 'scan', 100)
        self._noise = np.random.default_rng(0)

    def scan(self, beams=360, dent=0.0):
        ranges = 0.3 + self._noise.normal(0, 0.002, beams)
        ranges[beams // 4 : beams // 3] -= dent
        return Scan(ranges, 0.0, math.tau / max(beams, 1), range_max=12.0)

    def send(self, scan):
        self.stamp += 0.1
        self._publisher.publish(message := scan_message(scan, self.stamp))
        return message.header

    def show(self, *scans):
        for scan in scans:
            header = self.send(scan)
            wait_for(lambda sent=header: self.states and self.states[-1].header == sent)
        return self.states[-1]

    def drive(self, count=20):
        return self.show(*(self.scan() for _ in range(count)))

    def pass_a_dent(self):
        """Return its finding."""
        before = max((each.id for each in self.findings), default=0)
        self.drive()
        self.show(*(self.scan(dent=0.08) for _ in range(5)))
        self.drive()
        return wait_for(lambda: [each for each in self.findings if each.id > before])[-1]


@pytest.fixture(scope='module')
def lidar(shared_robot):
    shared_robot.start('pipe_node', silence_seconds=600)
    lidar = Lidar(shared_robot.probe)
    wait_for(
        lambda: lidar.send(lidar.scan()) and lidar.probe.diagnostics('pipe_node') and lidar.states
    )
    return lidar


def test_the_beam_count_may_vary_and_an_empty_scan_is_counted(lidar):
    lidar.send(lidar.scan(beams=0))
    wait_for(lambda: lidar.probe.diagnostics('pipe_node')['skipped'] == '1')
    for beams in [918, 1073, 719]:
        state = lidar.show(lidar.scan(beams))
        assert (state.label, state.unit) == ('healthy', 's')
        assert state.diameter == pytest.approx(0.6, rel=0.01)
    causes = [key for key in lidar.probe.diagnostics('pipe_node') if key.startswith('skipped: ')]
    assert len(causes) == 1
    assert 'scan' in causes[0]


@pytest.mark.parametrize('nothing', [math.nan, math.inf, -math.inf, 0.0, 1e4])
def test_no_return_is_never_a_distance(lidar, nothing):
    scan = lidar.scan()
    scan.ranges[::9] = nothing
    state = lidar.show(scan)
    assert (state.label, state.diameter) == ('healthy', pytest.approx(0.6, rel=0.01))


def test_a_report_is_written_beside_the_model_while_scans_are_answered(robot, tmp_path):
    codes = tmp_path / 'codes.csv'
    header = 'names,code,measure,grade_2,grade_3,grade_4,grade_5'
    codes.write_text(f'{header}\ndeposit|intrusion,OURS,depth_mm,0,0,0,200\n')
    model = tmp_path / 'crawler.oisvm'
    robot.start('pipe_node', model_file=str(model), codes=str(codes), silence_seconds=600)
    lidar = Lidar(robot.probe)
    assert 'no scan has arrived' in robot.probe.call(srv.Report, 'pipe/report').message
    wait_for(lambda: lidar.send(lidar.scan()) and lidar.states)
    lidar.pass_a_dent()

    client = robot.probe.node.create_client(srv.Report, 'pipe/report')
    wait_for(client.service_is_ready)
    reply = client.call_async(srv.Report.Request(asset='../<b>17'))
    lidar.drive(3)
    wait_for(reply.done)
    report = Path(reply.result().path)
    assert report.parent.parent == tmp_path
    assert '../&lt;b&gt;17' in report.read_text(encoding='utf-8')
    assert ',OURS,4,' in report.with_name('findings.csv').read_text(encoding='utf-8')

    assert robot.probe.call(Trigger, 'pipe/new_drive').success
    assert not robot.probe.call(srv.Report, 'pipe/report').success


def test_a_finding_is_named_by_a_label_alone_or_by_its_id(lidar):
    markers = lidar.probe.listen(MarkerArray, 'pipe/markers')
    first = lidar.pass_a_dent()
    assert (first.label, first.scans) == ('unclassified', 5)
    assert first.depth == pytest.approx(0.08, abs=0.015)

    def becomes(label, **fields):
        assert lidar.probe.call(srv.Correct, 'pipe/correct', label=label, **fields).success
        wait_for(lambda: (first.id, label) in [(each.id, each.label) for each in lidar.findings])

    assert lidar.probe.call(srv.Correct, 'pipe/correct', label='healthy').success
    becomes('roots')
    assert lidar.pass_a_dent().label == 'roots'
    becomes('deposit', finding=first.id)
    words = [f'#{first.id}', 'deposit']
    wait_for(lambda: markers and words in [each.text.split() for each in markers[-1].markers])
    assert not lidar.probe.call(srv.Correct, 'pipe/correct', label='x', finding=999).success


def test_the_console_names_the_finding_of_the_first_keystroke(lidar, shared_robot):
    keyboard, terminal = pty.openpty()
    shared_robot.start('teach', popen={'stdin': terminal}, subject='pipe', silence_seconds=600)
    meant = lidar.pass_a_dent()
    wait_for(lambda: f'Finding {meant.id}:' in shared_robot.log('teach'))
    wait_for(lambda: lidar.drive(1) and 'healthy' in shared_robot.log('teach').split('Finding')[-1])
    os.write(keyboard, 'Ä'.encode())
    wait_for(lambda: lidar.drive(1) and 'Ä' in shared_robot.log('teach'))
    lidar.pass_a_dent()
    os.write(keyboard, b'ste\r')
    wait_for(lambda: 'Learned' in shared_robot.log('teach'))
    lesson = lidar.probe.call(srv.ListLessons, 'pipe/lessons').lessons[-1]
    assert (lesson.label, lesson.end) == ('Äste', pytest.approx(meant.header.stamp.sec, abs=1))


def test_a_new_drive_forgets_findings_and_distance_but_no_lesson(lidar):
    lidar.pass_a_dent()
    lessons = lidar.probe.call(srv.ListLessons, 'pipe/lessons').lessons
    assert lidar.probe.call(Trigger, 'pipe/new_drive').success
    lidar.findings = lidar.probe.listen(msg.Finding, 'pipe/findings', latched(100))
    assert lidar.drive(1).distance == 0
    lidar.pass_a_dent()
    assert {each.id for each in lidar.findings} == {1}
    assert lidar.probe.call(srv.ListLessons, 'pipe/lessons').lessons == lessons


def test_a_model_from_the_command_line_gives_the_same_labels_and_findings(robot, tmp_path):
    model = tmp_path / 'desk.oisvm'
    assert main(['pipes', 'teach', str(BAGS / 'pipe_teach'), '--model', str(model)]) == 0
    with PipeInspector(model, copy=True) as offline:
        sweeps = open_recording(BAGS / 'pipe_test').sweeps()
        expected = [offline.observe(s.scan, s.stamp, s.pose, s.roll) for s in sweeps]
        offline.finish()
        found = {each.id: each.label for each in offline.findings}

    robot.start('pipe_node', model_file=model, silence_seconds=600)
    states = robot.probe.listen(msg.PipeState, 'pipe/state')
    findings = robot.probe.listen(msg.Finding, 'pipe/findings', latched(100))
    assert robot.finish('player', subject='pipe', bag=BAGS / 'pipe_test', speed=0) == 0
    wait_for(lambda: len(states) == len(expected))
    assert [state.label for state in states] == [state.label for state in expected]
    assert (states[-1].unit, states[-1].clock_reference) == ('m', 'sensor')
    assert states[-1].distance == pytest.approx(expected[-1].distance, abs=0.1)
    assert len(found) > 2
    assert wait_for(lambda: {each.id: each.label for each in findings} == found)


def test_real_scans_of_rooms_are_answered_and_are_not_a_pipe(robot, data):
    robot.start('pipe_node')
    states = robot.probe.listen(msg.PipeState, 'pipe/state')
    for bag, total in [('neato-ros2', 357), ('rplidar-a2-ros1.bag', 357 + 1319)]:
        assert robot.finish('player', subject='pipe', bag=data / 'bags' / bag, speed=0) == 0
        wait_for(lambda total=total: len(states) == total)
    assert {state.label for state in states} == {'not in a pipe'}
    assert robot.probe.diagnostics('pipe_node')['skipped'] == '0'


def test_clouds_are_inspected_on_the_same_input(robot, tmp_path):
    defect = Defect('intrusion', 1.2, 0.15, 0.08, math.pi / 3, 0.4)
    lidar, stations = Lidar3D(mounting=(180, -90, 0)), np.arange(0, 2.2, 0.05)
    with BagWriter(tmp_path / 'bag') as bag:
        for sweep in Drive(1, noise=0.003).clouds(lidar, [defect], stations):
            bag.sweep(sweep)
    robot.start('pipe_node')
    findings = robot.probe.listen(msg.Finding, 'pipe/findings', latched(100))
    assert robot.finish('player', subject='pipe', bag=tmp_path / 'bag', speed=0) == 0
    finding = wait_for(lambda: [each for each in findings if not each.open])[-1]
    assert {each.id for each in findings} == {1}
    assert (finding.start, finding.clock) == pytest.approx((1.2, 2), abs=0.3)
