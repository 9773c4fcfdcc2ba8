"""pipe_node: scans in, states and findings out."""

from concurrent.futures import Future
from pathlib import Path
from typing import Any

from rclpy.duration import Duration
from rclpy.publisher import Publisher
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import LaserScan, PointCloud2
from std_srvs.srv import Trigger

from oisvm_place import msg, srv
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.inputs import Stream
from oisvm_place.nodes.common.messages import filled, header_at
from oisvm_place.nodes.common.process import Stop
from oisvm_place.nodes.common.robot_inputs import RobotInputs
from oisvm_place.nodes.common.teachable import TeachableNode, given
from oisvm_place.nodes.pipes.markers import FRAME, PipeMarkers
from oisvm_place.nodes.pipes.settings import PipeNodeSettings, PipeParameters
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.live import LiveSurvey
from oisvm_place.pipes.survey.survey import Details
from oisvm_place.sensors.messages import stamp_of, sweep_from
from oisvm_place.sensors.serialized import ODOMETRY
from oisvm_place.teaching.trainer import then


class PipeNode(TeachableNode[PipeParameters]):
    prefix = 'pipe'

    def __init__(self, stop: Stop) -> None:
        super().__init__('pipe_node', stop)
        self._inspector: PipeInspector = self.open(PipeInspector, PipeParameters, PipeNodeSettings)
        CodeTable(self.settings.codes)  # A fault in it is told now, and not after the drive.
        self._survey = LiveSurvey(self._inspector)
        self.cleanup.callback(self._survey.close)
        self.offer(srv.Report, 'report', self._report)
        self.offer(Trigger, 'new_drive', self._new_drive)
        self._page = None
        if self.settings.web:  # Imported only then, since aiohttp is slow to import.
            from oisvm_place.nodes.common.page import serve
            from oisvm_place.web.robot.pipe import PipePage

            self._page = PipePage(self._inspector, self._survey, self._write_report, self._restart)
            serve(self, self._page)
        self._states = self.create_publisher(msg.PipeState, 'pipe/state', 50)
        self._findings = self._findings_publisher()
        self._markers = PipeMarkers(self, 'pipe/markers', lambda: self._inspector.findings)
        self._robot = RobotInputs(self, [ODOMETRY], imu=True)
        # A dropped scan may be the only one of a defect, so scans wait longer than frames do.
        kinds = [LaserScan, PointCloud2]
        self._scans = Stream(self, 'scan', kinds, self._on_scan, depth=200, max_delay=2.0)
        self.on_tick.append(self._finish_when_silent)

    def reconfigure(self, settings: PipeParameters) -> None:
        if settings.codes != self.settings.codes:
            CodeTable(settings.codes)
        super().reconfigure(settings)

    def diagnostics(self) -> dict[str, object]:
        return {**super().diagnostics(), 'findings': len(self._inspector.findings)}

    def _on_scan(self, message: LaserScan | PointCloud2) -> None:
        scan, pose, roll = self._robot.with_scan(sweep_from(message), message, self._scans)
        state = self._survey.observe(scan, stamp_of(message), pose, roll)
        self.health.check(state.in_pipe, 'no pipe', 'The scans show no pipe.')
        tour = self.teacher.tour or ''
        self._states.publish(filled(msg.PipeState, state, header=message.header, tour=tour))
        self._markers.show(state)
        if self._page:
            self._page.show(state)
        self._publish_findings()

    def _finish_when_silent(self) -> None:
        if self.teacher.silent:
            self._survey.finish()
        self._publish_findings()

    def _publish_findings(self) -> None:
        for finding in self._inspector.updates():
            header = header_at(finding.end_stamp, FRAME)
            self._findings.publish(filled(msg.Finding, finding, header=header))
            self._markers.stale = True
            if self._page:
                self._page.findings_changed()

    async def _report(self, request: Any, response: Any) -> str:
        details = Details(*(getattr(request, name) for name in Details._fields))
        path, message = await self.finished(self._write_report(details, request.length))
        response.path = str(path)
        return message

    def _write_report(self, details: Details, length: float) -> Future[tuple[Path, str]]:
        """Return where the report is, and the words for that."""
        settings = self.settings
        work = self._survey.write_report(self.model_path, details, length, settings.codes)
        passing = settings.temporary and not settings.model_file
        advice = ' (copy it: the folder is deleted at exit)' * passing
        return then(work, lambda path: (path.absolute(), f'Wrote {path.absolute()}{advice}'))

    async def _new_drive(self, request: Any, response: Any) -> str:
        return self._restart()

    def _restart(self) -> str:
        self._survey.finish()
        self._publish_findings()
        self._inspector.restart()
        self._survey.restart()
        self._markers.clear()
        if self._page:
            self._page.restart()
        self._findings.wait_for_all_acked(Duration(seconds=0.2))
        self.destroy_publisher(self._findings)  # Only this drops the findings that it has latched.
        self._findings = self._findings_publisher()
        return 'Distances and findings start afresh. The lessons stay.'

    def _findings_publisher(self) -> Publisher:
        depth = QoSOverridingOptions([QoSPolicyKind.DEPTH])
        return self.create_publisher(
            msg.Finding, 'pipe/findings', latched(1000), qos_overriding_options=depth
        )

    def correct(self, request: srv.Correct.Request) -> Future:
        return self._inspector.correct(
            request.label, given(request.start), given(request.end), given(request.finding)
        )
