"""Scores an inspector on simulated drives, where each defect's place and size are known."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from oisvm_place.experiments.scores import Confusion, defect_accuracy
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.results import Finding
from oisvm_place.simulation.pipe import Defect, Drive

COUNTED = 3.0  # Times the noise. Smaller departures are only reported.
SIZES = (0.0, 1.0, 2.0, COUNTED, 5.0, np.inf)
_SLACK = 0.05  # Meters by which a finding may miss its defect.


@dataclass
class Trial:
    """Sizes are in deviations of the noise: a scan's where it cuts, a defect's at its deepest."""

    scans: list[tuple[float, str, str]] = field(default_factory=list)  # Size, truth, answer.
    defects: list[tuple[float, Defect, list[Finding]]] = field(default_factory=list)
    diameter_errors: list[float] = field(default_factory=list)  # Relative, of each healthy scan.
    false_findings: int = 0
    meters: float = 0.0

    def run(self, inspector: PipeInspector, drives: Iterable[Drive]) -> Self:
        for drive in drives:
            self._score_scans(inspector, drive)
            self._score_findings(inspector.findings, drive)
        return self

    def defect_accuracy(self, least: float = COUNTED) -> float:
        """Over the healthy scans, and those that cut a defect where its size is `least` or more."""
        confusion = Confusion()
        for size, truth, answer in self.scans:
            if truth == HEALTHY or size >= least:
                confusion.add(truth, answer)
        return defect_accuracy(confusion)

    def counted(self) -> list[tuple[Defect, list[Finding]]]:
        return [(defect, found) for size, defect, found in self.defects if size >= COUNTED]

    def found_once(self) -> float:
        return _mean(len(found) == 1 for _, found in self.counted())

    def found(self, least: float, below: float = np.inf) -> float:
        return _mean(bool(found) for size, _, found in self.defects if least <= size < below)

    def named_rightly(self) -> float:
        return _mean(
            [finding.label for finding in found] == [defect.label]
            for defect, found in self.counted()
        )

    def by_size(self) -> dict[tuple[float, float], tuple[float, float]]:
        """Return, for each range of sizes, the share of scans flagged and of defects found."""
        flagged = defaultdict(list)
        for size, truth, answer in self.scans:
            if truth != HEALTHY:
                flagged[max(low for low in SIZES if low <= size)].append(answer != HEALTHY)
        return {
            (low, high): (_mean(flagged[low]), self.found(low, high))
            for low, high in pairwise(SIZES)
        }

    def _score_scans(self, inspector: PipeInspector, drive: Drive) -> None:
        inspector.restart()
        for sweep, (defect, depth) in zip(drive.sweeps(), drive.truth()):
            state = inspector.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
            truth = defect.label if defect else HEALTHY
            self.scans.append((depth / drive.noise, truth, state.label))
            if defect is None:
                self.diameter_errors.append(abs(state.diameter / drive.diameter - 1))
        inspector.finish()

    def _score_findings(self, findings: list[Finding], drive: Drive) -> None:
        defects = drive.defects()
        for defect in defects:
            found = [finding for finding in findings if _meets(finding, defect)]
            self.defects.append((defect.depth / drive.noise, defect, found))
        self.false_findings += sum(not any(_meets(f, d) for d in defects) for f in findings)
        self.meters += drive.stations()[-1]


def papers_split(seed: int, **pipe: Any) -> tuple[list[Drive], list[Drive]]:
    """Return the paper's 11,785 scans as ten drives: three to teach and seven to test."""
    drives = [Drive(10 * seed + n, 1178 + n % 2, **pipe) for n in range(10)]
    return drives[:3], drives[3:]


def _meets(finding: Finding, defect: Defect) -> bool:
    return finding.start - _SLACK <= defect.end and defect.start <= finding.end + _SLACK


def _mean(values: Iterable[bool]) -> float:
    listed = list(values)
    return sum(listed) / len(listed) if listed else np.nan
