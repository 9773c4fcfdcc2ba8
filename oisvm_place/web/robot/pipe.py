"""The page of a robot that inspects a pipe."""

import io
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from oisvm_place.errors import InputError
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.results import PipeState, wall_points
from oisvm_place.pipes.survey.live import LiveSurvey
from oisvm_place.pipes.survey.survey import Details, Survey
from oisvm_place.teaching.operations import Reply
from oisvm_place.teaching.trainer import then
from oisvm_place.web.robot.teaching import Json, TeachingPage
from oisvm_place.web.server import Content
from oisvm_place.web.wall import finding_values, wall_picture

SECTION_SECONDS = 0.08  # The least time between two cross-sections.
WALL_SECONDS = 1.0


class PipePage(TeachingPage):
    script = 'robot/pipe.js'

    def __init__(
        self,
        inspector: PipeInspector,
        survey: LiveSurvey,
        write_report: Callable[[Details, float], Future[tuple[Path, str]]],
        new_drive: Callable[[], str],
    ) -> None:
        super().__init__(inspector.teacher)
        self.actions |= {
            'healthy': self._healthy,
            'name': self._name,
            'report': self._report,
            'new_drive': self._new_drive,
        }
        self.resources |= {
            'report.html': lambda: self._drawer.submit(_page_of, self._latest_report()),
            'report.zip': lambda: self._drawer.submit(_folder_of, self._latest_report()),
        }
        self._inspector, self._survey = inspector, survey
        self._write_report, self._begin_drive = write_report, new_drive
        self._state: PipeState | None = None
        self._drive = 0
        self._report_path: Path | None = None
        self._section_at = self._wall_at = 0.0

    def show(self, state: PipeState) -> None:
        self._note_stamp(state.stamp)
        self._state = state
        if self.watched and time.monotonic() - self._section_at >= SECTION_SECONDS:
            self._publish_section()

    def findings_changed(self) -> None:
        self._sources.pop('findings', None)
        self._sources.pop('wall', None)

    def restart(self) -> None:
        """Note that another drive has begun, whose findings are numbered from 1 again."""
        self._drive += 1
        self._state = None
        self._sources.clear()
        self._draw(partial(self.feed.publish, 'wall', {}))  # After any drawing of the last one.

    def _publish_changes(self) -> None:
        super()._publish_changes()
        if not self._teacher.silent:
            self._publish_section()
        if self._is_new('findings', self._inspector):
            found = [finding_values(f) for f in self._inspector.findings if f.label != HEALTHY]
            self.feed.publish('findings', {'drive': self._drive, 'findings': found})
        due = time.monotonic() - self._wall_at >= WALL_SECONDS
        if due and self._can_draw() and self._is_new('wall', self._state):
            self._wall_at = time.monotonic()
            self._draw(partial(self._publish_wall, self._survey.snapshot()))
        self.feed.publish('report', {'name': self._report_path and self._report_path.parent.name})

    def _publish_section(self) -> None:
        if (state := self._state) and self._is_new('view', state):
            self._section_at = time.monotonic()
            self.feed.publish(
                'view', {'moment': self._moment(state.stamp), **_section_values(state)}
            )

    def _publish_wall(self, make: Callable[[], Survey]) -> None:
        with suppress(InputError):  # Nothing was measured yet.
            self.feed.publish('wall', *wall_picture(make()))

    def _healthy(self, stamp: float, jumps: int) -> Future[Json]:
        self._check_jumps(jumps)
        return self._corrected(self._inspector.correct(HEALTHY, end=stamp))

    def _name(self, label: str, finding: int, drive: int) -> Future[Json]:
        self._check_drive(drive)
        return self._corrected(self._inspector.correct(label, finding=finding))

    def _new_drive(self, drive: int) -> Json:
        self._check_drive(drive)
        self.on_reply(reply := Reply(self._begin_drive()))
        return {'message': reply.message}

    def _check_drive(self, drive: int) -> None:
        if drive != self._drive:
            raise InputError('Another drive has begun since then.')

    def _report(
        self, asset: str, start_manhole: str, end_manhole: str, material: str, length: float
    ) -> Future[Json]:
        def keep(written: tuple[Path, str]) -> Reply:
            self._report_path, message = written
            return Reply(message)

        details = Details(asset, start_manhole, end_manhole, material)
        return self._replied(then(self._write_report(details, length), keep))

    def _latest_report(self) -> Path:
        if not self._report_path:
            raise InputError('No report has been written from this page yet.')
        return self._report_path


def _section_values(state: PipeState) -> Json:
    """Points are in whole millimeters, which keeps the message small."""
    names = 'label', 'in_pipe', 'distance', 'unit', 'diameter', 'ovality', 'section_lost'
    walls = {}
    for name in 'wall', 'reference':
        points = np.nan_to_num(1000 * wall_points(getattr(state, name)))  # 0, 0 was not seen.
        walls[name] = points.round().astype(int).tolist()
    numbers = {name: getattr(state, name) for name in (*names, 'confidence', 'unmeasured')}
    return walls | {k: float(v) if isinstance(v, np.floating) else v for k, v in numbers.items()}


def _page_of(report: Path) -> Content:
    return Content(report.read_bytes(), 'text/html')


def _folder_of(report: Path) -> Content:
    with zipfile.ZipFile(packed := io.BytesIO(), 'w', zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(report.parent.iterdir()):
            archive.write(path, f'{report.parent.name}/{path.name}')
    return Content(packed.getvalue(), 'application/zip')
