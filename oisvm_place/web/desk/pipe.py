"""The page that names the findings of a recorded drive."""

from collections import defaultdict
from dataclasses import replace

from oisvm_place.errors import InputError
from oisvm_place.labels import (
    HEALTHY,
    UNCLASSIFIED,
    checked_label,
    is_healthy,
    is_reserved,
    label_key,
)
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.survey.draft import Draft
from oisvm_place.pipes.survey.drive import survey_drive
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.recordings.labels import Interval
from oisvm_place.recordings.recording import Recording
from oisvm_place.web.desk.jobs import Watch
from oisvm_place.web.desk.label_file import overlap
from oisvm_place.web.desk.page import DeskPage, Json, Task
from oisvm_place.web.wall import finding_values, wall_picture


class PipeDeskPage(DeskPage):
    script = 'desk/pipe.js'

    def __init__(self, task: Task, recording: Recording) -> None:
        super().__init__(task, recording)
        self._actions['name'] = self._name
        self._inspection = 0  # Each numbers its findings anew.
        self._first_stamp = 0.0
        self._findings: dict[int, Finding] = {}
        self._passes: dict[int | None, list[Interval]] = {}  # None has the sound wall's.

    def _ask_model(self) -> None:
        def inspect(watch: Watch) -> tuple[list[str], Survey, Draft]:
            task, recording = self._task, self._task.open_recording()
            model = task.model if task.model.exists() else None
            with PipeInspector(model, copy=True, **task.settings) as inspector:
                sweeps = watch(recording.sweeps(), recording.sweep_count())
                survey, draft = survey_drive(recording.name, inspector, sweeps)
                self.site.feed.publish('wall', *wall_picture(survey))
                return list(inspector.labels()), survey, draft

        self._jobs.start('Inspecting the pipe', inspect, lambda result: self._keep(*result))

    def _keep(self, names: list[str], survey: Survey, draft: Draft) -> None:
        self._inspection += 1
        self._model_names, self._first_stamp = names, survey.first_stamp
        self._findings = {finding.id: finding for finding in survey.findings}
        self._passes = defaultdict(list)
        for start, end, number in draft.passages(survey):
            self._passes[number].append(Interval(start, end, HEALTHY))
        for found in survey.findings:  # A draft leaves out one that overlaps another.
            self._passes.setdefault(found.id, [Interval(found.start_stamp, found.end_stamp, '')])
        self._publish()

    def _view(self) -> Json:
        named = [each for each in self.labels.named if not is_reserved(each.label)]
        missed = [
            {'label': each.label, 'seconds': each.start - self._first_stamp}
            for each in named
            if self._inspection and not is_healthy(each.label) and not self._findings_in(each)
        ]
        findings = [self._values(found, named) for found in self._findings.values()]
        return {'inspection': self._inspection, 'findings': findings, 'missed': missed}

    def _values(self, found: Finding, named: list[Interval]) -> Json:
        ours = self._name_of(found.id, named)
        theirs = '' if found.label == UNCLASSIFIED else found.label
        differs = bool(ours and theirs and label_key(ours) != label_key(theirs))
        values = finding_values(replace(found, label=ours or UNCLASSIFIED))
        return values | {'answer': theirs, 'disagrees': differs}

    def _name_of(self, finding: int, named: list[Interval]) -> str:
        """Return the defect that covers most of a finding. Healthy has to cover half of it."""
        passes = self._passes[finding]
        shares = [(overlap(one, each), each.label) for one in passes for each in named]
        if defects := [(s, label) for s, label in shares if s >= 0 and not is_healthy(label)]:
            return max(defects)[1]
        healthy = [seconds for seconds, _ in shares if seconds >= 0]
        half = sum(one.end - one.start for one in passes) / 2
        return HEALTHY if healthy and sum(healthy) >= half else ''

    def _findings_in(self, interval: Interval) -> list[int]:
        return [
            n for n in self._findings if any(overlap(interval, p) >= 0 for p in self._passes[n])
        ]

    def _name(self, inspection: int, finding: int, label: str) -> Json:
        if inspection != self._inspection or finding not in self._findings:
            raise InputError('The pipe has been inspected anew since then. Pick the finding again.')
        label, named = checked_label(label, 'pipes', self._known), self.labels.named
        # An earlier name goes whole, also where it reaches past the finding.
        defects = [each for each in named if not is_healthy(each.label)]
        earlier = [each for each in defects if self._findings_in(each) == [finding]]
        changes = [each._replace(label=label) for each in (*earlier, *self._passes[finding])]
        if len(defects) == len(named):  # A model must also learn what no defect looks like.
            changes = [*self._passes[None], *named, *changes]
        self.labels.put(changes)
        self._publish()
        return {}
