"""Scores a node's answers against a recording's labels."""

from typing import Any

from oisvm_place.experiments.scores import Confusion
from oisvm_place.pipes.results import HEALTHY
from oisvm_place.recordings.labels import label_key


class Scorecard:
    def __init__(self) -> None:
        self._top, self._published = Confusion(), Confusion()

    def add(self, truth: str, answer: Any) -> None:
        for confusion, said in (self._top, answer.top_label), (self._published, answer.label):
            confusion.add(label_key(truth), said and label_key(said))

    def text(self, subject: str) -> str:
        """Return a table and a line of figures; nothing, if no answer had a true label."""
        top, published = self._top, self._published
        if not published.samples:
            return ''
        if subject == 'place':
            figures = (
                f'{top.accuracy:.1%} right frame by frame ({top.balanced_accuracy:.1%} balanced), '
                f'{published.accuracy:.1%} right as published, {published.share(""):.1%} unknown'
            )
        else:
            counts = published.counts.items()
            right = sum(n for (truth, said), n in counts if (truth == HEALTHY) == (said == HEALTHY))
            figures = (
                f'{right / published.samples:.1%} right on healthy against defect, '
                f'{published.accuracy:.1%} right on the kind'
            )
        return f'\n{published.table()}\nScore of {published.samples} answers: {figures}.'
