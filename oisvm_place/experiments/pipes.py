"""Runs a pipe inspector over recordings, and scores it against their labels."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from oisvm_place.errors import InputError
from oisvm_place.experiments.scores import Confusion, defect_accuracy, defect_f1
from oisvm_place.labels import HEALTHY, Spellings
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.learning import lesson_label
from oisvm_place.pipes.survey.drive import drive
from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.labels import label_at, read_labels
from oisvm_place.recordings.recording import Recording, open_recording


def open_drive(path: Path, topic: str | None = None, labeled: bool = True) -> Recording:
    """Open a recording that must have scans, and labels if it is to be `labeled`."""
    recording = open_recording(path, topic)
    if not recording.sweep_count():
        raise InputError(f'{path} has no laser scans. Give a bag with LaserScan or PointCloud2.')
    if labeled and not recording.intervals():
        raise InputError(
            f'{path} has no labels. `oisvm-place pipes inspect {path}` writes a draft of them.'
        )
    return recording


def relabeled(recording: Recording, labels: Path) -> Iterator[Sweep]:
    """Return the sweeps with the labels of another file than the recording's own."""
    stamps = [sweep.stamp for sweep in recording.sweeps()]
    intervals = read_labels(labels, (min(stamps), max(stamps)))
    return (replace(sweep, label=label_at(intervals, sweep.stamp)) for sweep in recording.sweeps())


class Evaluation:
    """Scores each labeled scan by the label that the node would publish for it."""

    def __init__(self, inspector: PipeInspector) -> None:
        self._inspector = inspector
        self.confusion = Confusion()
        self._top = Confusion()
        self._skipped = 0
        self._spellings = Spellings(inspector.labels())

    def test(self, sweeps: Iterable[Sweep]) -> None:
        for sweep, state in drive(self._inspector, sweeps):
            if isinstance(state, InputError):
                self._skipped += 1
            elif truth := lesson_label(sweep.label):
                self.confusion.add(
                    truth if truth == HEALTHY else self._spellings.first(truth), state.label
                )
                self._top.add(truth, state.top_label)

    def result(self) -> dict[str, Any]:
        confusion, model = self.confusion, self._inspector.teacher.model
        if not confusion.samples:
            raise InputError('No scan of the test recordings has a label to score against.')
        return {
            'samples': confusion.samples,
            'skipped': self._skipped,
            'model_size': model.size,
            'accuracy': confusion.accuracy,
            'balanced_accuracy': confusion.balanced_accuracy,
            'defect_accuracy': defect_accuracy(confusion),
            'defect_f1': defect_f1(confusion),
            'learner_defect_accuracy': defect_accuracy(self._top) if model.labels else None,
        }
