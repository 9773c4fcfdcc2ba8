"""The survey of a drive that is still going on."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.results import PipeState
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.folder import REPORT, write_folder
from oisvm_place.pipes.survey.recorder import SurveyRecorder
from oisvm_place.pipes.survey.survey import Details, Survey
from oisvm_place.recordings.items import Sweep
from oisvm_place.sensors.pose import Pose


class LiveSurvey:
    """Call it from one thread. Reports are written on another, so that scans go on."""

    def __init__(self, inspector: PipeInspector) -> None:
        self._inspector = inspector
        self._writer = ThreadPoolExecutor(1, 'report')
        self._writing: Future[Path] | None = None
        self.restart()

    def restart(self) -> None:
        self._recorder = SurveyRecorder('the live drive')

    def observe(
        self,
        scan: Scan | Cloud,
        stamp: float,
        pose: Pose | None = None,
        roll: float | None = None,
    ) -> PipeState:
        """Do as `PipeInspector.observe` does, and take every answer into the survey."""
        try:
            sweeps = self._inspector.slicer.add(Sweep(stamp, scan, None, pose, roll))
            return self._record(sweeps)[-1]
        except InputError as error:
            self._recorder.add(error)
            raise

    def finish(self) -> None:
        self._record(self._inspector.slicer.finish())
        self._inspector.finish()

    def _record(self, sweeps: list[Sweep]) -> list[PipeState]:
        states = self._inspector.observe_all(sweeps)
        for state in states:
            self._recorder.add(state)
        return states

    def snapshot(self) -> Callable[[], Survey]:
        """Return what makes the survey as it stands now, on any thread."""
        recorder, inspector = self._recorder.copy(), self._inspector
        findings, features = list(inspector.findings), list(inspector.features)
        return lambda: recorder.survey(findings, features)

    def write_report(
        self, beside: Path, details: Details, length: float = 0, codes: str = ''
    ) -> Future[Path]:
        """Start on a report in a new, dated folder beside a file."""
        if self._writing and not self._writing.done():
            raise InputError('The last report is still being written. Ask again in a moment.')
        now = f'{datetime.now():%Y%m%d-%H%M%S-%f}'[:-3]
        folder, make = beside.with_name(f'{beside.stem}-report-{now}'), self.snapshot()
        most = self._inspector.settings.max_findings

        def write() -> Path:
            survey = make().fitted(length) if length else make()
            dropped = any(finding.id > most for finding in survey.findings)
            notices = [f'Only the latest {most:,} findings were kept.'] * dropped
            write_folder(folder, [survey], CodeTable(codes), details, notices=notices)
            return folder / REPORT

        self._writing = self._writer.submit(write)
        return self._writing

    def close(self) -> None:
        self._writer.shutdown()
