"""pipe_node: scans in, states and findings out."""

from concurrent.futures import Future

from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, LaserScan

from oisvm_place import msg, srv
from oisvm_place.nodes.base import latched
from oisvm_place.nodes.inputs import Latest, Stream
from oisvm_place.nodes.messages import filled, header_at
from oisvm_place.nodes.pipe_markers import FRAME, PipeMarkers
from oisvm_place.nodes.process import Stop
from oisvm_place.nodes.settings import PipeParameters
from oisvm_place.nodes.teachable import TeachableNode, given
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.messages import pose_from, roll_from, scan_from, stamp_of


class PipeNode(TeachableNode[PipeParameters]):
    subject = 'pipe'

    def __init__(self, stop: Stop) -> None:
        super().__init__('pipe_node', PipeParameters, stop)
        self._inspector: PipeInspector = self.open(PipeInspector, PipeSettings)
        self._states = self.create_publisher(msg.PipeState, 'pipe/state', 50)
        self._findings = self.create_publisher(msg.Finding, 'pipe/findings', latched(1000))
        self._markers = PipeMarkers(self, 'pipe/markers', lambda: self._inspector.findings)
        self._pose = Latest(self, 'pose', [Odometry], pose_from)
        self._roll = Latest(self, 'imu', [Imu], roll_from)
        # A dropped scan may be the only one of a defect, so scans wait longer than frames do.
        Stream(self, 'scan', [LaserScan], self._on_scan, depth=100, patience=1.0)
        self.on_tick.append(self._settle_findings)

    def vitals(self) -> dict[str, object]:
        return {**super().vitals(), 'findings': len(self._inspector.findings)}

    def _on_scan(self, message: LaserScan) -> None:
        state = self._inspector.observe(
            scan_from(message), stamp_of(message), self._pose.get(), self._roll.get()
        )
        tour = self.teacher.tour or ''
        self._states.publish(filled(msg.PipeState, state, header=message.header, tour=tour))
        self._markers.show(state)
        self._publish_findings()

    def _settle_findings(self) -> None:
        if self.teacher.silent:
            self._inspector.finish()
        self._publish_findings()

    def _publish_findings(self) -> None:
        for finding in self._inspector.updates():
            header = header_at(finding.end_stamp, FRAME)
            self._findings.publish(filled(msg.Finding, finding, header=header))
            self._markers.stale = True

    def correct(self, request: srv.Correct.Request) -> Future:
        return self._inspector.correct(
            request.label, given(request.start), given(request.end), given(request.finding)
        )
