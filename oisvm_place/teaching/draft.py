"""Lessons while they are written: at once, or step by step as on a tour."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.teaching.ledger import Ledger
from oisvm_place.teaching.lesson import Lesson, Observation
from oisvm_place.teaching.thinning import gaps_between


class Ended(InputError):
    """A step came for a draft that takes no more."""


@dataclass(eq=False)
class Draft:
    """A lesson that may still grow. Only the writer's thread changes it."""

    label: str
    id: int | None = None
    last: Sample | None = None
    ended: bool = False  # It was erased, or a step of it failed.


class Drafts:
    """The lessons that await another step, and so stay in the ledger even while they are empty."""

    def __init__(self, ledger: Ledger, kernel: Kernel) -> None:
        self._ledger, self._kernel = ledger, kernel
        self._open: set[Draft] = set()

    def write(
        self, draft: Draft, observations: Sequence[Observation], last: bool, max_samples: int
    ) -> Lesson:
        """Add a step to `draft`, and return its lesson as it is before any sample is dropped."""
        if draft.ended:
            raise Ended(f'The lesson of {draft.label} was erased, or could not be written.')
        if draft.id is None:
            draft.id = self._ledger.begin_lesson(draft.label)
            self._open.add(draft)
        if observations:
            before = [] if draft.last is None else [draft.last]
            samples = before + [observation.sample for observation in observations]
            gaps = gaps_between(samples, self._kernel)[len(before) :]
            self._ledger.extend(draft.id, observations, gaps.tolist())
            draft.last = samples[-1]
        if last:
            self._open.remove(draft)
        lesson = self._ledger.lesson(draft.id)
        self._ledger.limit(max_samples)
        self._ledger.drop_empty_lessons(but={other.id for other in self._open})
        return lesson

    def follow(self, lessons: Iterable[Lesson]) -> None:
        """End the drafts that are not among `lessons`, and give the others their present labels."""
        labels: dict[int | None, str] = {lesson.id: lesson.label for lesson in lessons}
        for draft in self._open:
            draft.label = labels.get(draft.id, draft.label)
            draft.ended |= draft.id not in labels
        self._open = {draft for draft in self._open if not draft.ended}
