"""Runs an inspector over a recorded drive."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from oisvm_place.errors import InputError
from oisvm_place.pipes.clouds.slicer import sections
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.results import Finding, PipeState
from oisvm_place.pipes.survey.draft import Draft
from oisvm_place.pipes.survey.recorder import SurveyRecorder
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.recordings.items import Sweep

_BATCH = 64
_Item = TypeVar('_Item')


def drive(
    inspector: PipeInspector, sweeps: Iterable[Sweep]
) -> Iterator[tuple[Sweep, PipeState | InputError]]:
    """Inspect one drive. Yield each sweep with its state, or with why it was skipped."""
    inspector.restart()
    for sweep in _in_batches(sections(sweeps, inspector.settings)):
        try:
            yield sweep, inspector.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
        except InputError as error:
            yield sweep, error
    inspector.finish()


def survey_drive(
    name: str, inspector: PipeInspector, sweeps: Iterable[Sweep]
) -> tuple[Survey, Draft]:
    """Return a drive's survey and its draft labels, or refuse a drive that measured nothing."""
    recorder, draft = SurveyRecorder(name), Draft()
    findings: dict[int, Finding] = {}  # The inspector keeps only the latest.

    def collect() -> None:
        for finding in inspector.updates():
            findings[finding.id] = finding
            draft.add_finding(finding)

    def states() -> Iterator[PipeState | InputError]:
        for _, state in drive(inspector, sweeps):
            collect()
            yield state

    for state in _in_batches(states()):
        recorder.add(state)
        if isinstance(state, PipeState):
            draft.add_state(state)
    findings.update({finding.id: finding for finding in inspector.findings})
    collect()
    return recorder.survey(findings.values(), inspector.features), draft


def _in_batches(items: Iterator[_Item]) -> Iterator[_Item]:
    """Make many items in a row. Each stage runs faster while the processor has its code cached."""
    while batch := list(islice(items, _BATCH)):
        yield from batch
