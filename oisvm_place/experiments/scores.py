"""Scores of answers against the truth."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from oisvm_place.labels import HEALTHY


class Confusion:
    """Counts of each answer to each true label. The empty answer means unknown."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()

    def add(self, truth: str, answer: str) -> None:
        self.counts[truth, answer] += 1

    @property
    def samples(self) -> int:
        return self.counts.total()

    @property
    def accuracy(self) -> float:
        return sum(self.counts[truth, truth] for truth in self._totals()) / self.samples

    @property
    def balanced_accuracy(self) -> float:
        """The mean over the true labels of the share that was answered rightly."""
        totals = self._totals()
        return sum(self.counts[truth, truth] / n for truth, n in totals.items()) / len(totals)

    def share(self, answer: str) -> float:
        """Return the share of all samples that got `answer`."""
        return sum(n for (_, given), n in self.counts.items() if given == answer) / self.samples

    def table(self) -> str:
        """Return the counts as text, a row for each true label."""
        totals = self._totals()
        truths = sorted(totals)
        answers = truths + sorted({answer for _, answer in self.counts} - set(truths))
        header = ['truth \\ answer', *(answer or '(unknown)' for answer in answers), 'right']
        rows = [
            [
                truth,
                *(self.counts[truth, answer] or '.' for answer in answers),
                f'{self.counts[truth, truth] / totals[truth]:.0%}',
            ]
            for truth in truths
        ]
        return text_table([header, *rows])

    def _totals(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for (truth, _), count in self.counts.items():
            totals[truth] += count
        return totals


def defect_accuracy(confusion: Confusion) -> float:
    """Return the share of scans that are rightly called healthy or a defect, of whatever kind."""
    return 1 - _misses_and_false_alarms(confusion) / confusion.samples


def defect_f1(confusion: Confusion) -> float:
    found = sum(n for labels, n in confusion.counts.items() if HEALTHY not in labels)
    wrong = _misses_and_false_alarms(confusion)
    return 2 * found / (2 * found + wrong) if found + wrong else 1.0


def _misses_and_false_alarms(confusion: Confusion) -> int:
    return sum(n for labels, n in confusion.counts.items() if labels.count(HEALTHY) == 1)


class Calibration:
    """How far confidences are from the share of right answers, in ten equal bins of confidence."""

    BINS = 10

    def __init__(self) -> None:
        self._overconfidence = [0.0] * self.BINS
        self._answers = 0

    def add(self, confidence: float, right: bool) -> None:
        self._overconfidence[min(int(confidence * self.BINS), self.BINS - 1)] += confidence - right
        self._answers += 1

    @property
    def error(self) -> float | None:
        """The expected calibration error, or None before any answer."""
        return sum(map(abs, self._overconfidence)) / self._answers if self._answers else None


def text_table(rows: Sequence[Sequence[object]]) -> str:
    """Return `rows` in columns, the first aligned left and the others right."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    return '\n'.join(
        '  '.join(f'{cell!s:{">" if i else "<"}{widths[i]}}' for i, cell in enumerate(row))
        for row in rows
    )


def percent_table(result: Mapping[str, Any], meanings: Mapping[str, str], digits: int) -> str:
    """Return a row for each share in `result` that has a meaning and was measured.

    Those under `camera` stand in a second column.
    """
    camera = result.get('camera', {})
    columns = [result, camera] if camera else [result]
    rows = [
        (meaning, *(f'{each[key]:.{digits}%}' if key in each else '' for each in columns))
        for key, meaning in meanings.items()
        if any(each.get(key) is not None for each in columns)
    ]
    return text_table([('', 'with poses', 'camera alone'), *rows] if camera else rows)
