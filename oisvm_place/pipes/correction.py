"""A person's label for a finding, on its way to becoming a lesson."""

from concurrent.futures import Future

from oisvm_place.store.lesson import Lesson


class Correction:
    """Keeps only the id of its lesson, once that is known."""

    __slots__ = ('_future', 'lesson_id')

    def __init__(self, future: Future[Lesson]) -> None:
        self._future: Future[Lesson] | None = future
        self.lesson_id: int | None = None  # Also if it was refused.

    def pending(self) -> bool:
        """Take the outcome if it has come, and tell whether it is still awaited."""
        if (future := self._future) and future.done():
            if not future.cancelled() and not future.exception():
                self.lesson_id = future.result().id
            self._future = None
        return self._future is not None
