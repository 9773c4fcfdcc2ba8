"""The background thread in which changes reach the disk, in the order in which they were asked."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from oisvm_place.errors import InputError
from oisvm_place.teaching.draft import Draft, Drafts
from oisvm_place.teaching.ledger import Ledger
from oisvm_place.teaching.trainer import Trainer

T = TypeVar('T')


class Writer:
    """Commits each change, and hands its future to the trainer. `syllabus` is the latest."""

    def __init__(self, ledger: Ledger, drafts: Drafts, trainer: Trainer) -> None:
        self._ledger, self._drafts, self._trainer = ledger, drafts, trainer
        self.syllabus = ledger.syllabus()
        self.pending: set[Future[Any]] = set()
        self.closed = False
        self._thread = ThreadPoolExecutor(1, 'writer')
        self._batch: ExitStack | None = None  # It holds the transaction of a batch.
        self._spoiled_by: Exception | None = None

    def run(self, task: Callable[[], T]) -> Future[T]:
        """Do something that needs no training, after the changes so far."""
        return refused(self._ledger.file.closed()) if self.closed else self._thread.submit(task)

    def submit(self, change: Callable[[], T], draft: Draft | None = None) -> Future[T]:
        """Make `change` one transaction. If it fails, that ends the `draft` that it writes."""
        if self.closed:
            return refused(self._ledger.file.closed())
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()  # A change cannot be called back.
        self.pending.add(future)
        future.add_done_callback(self.pending.discard)
        self._thread.submit(self._commit, change, future, draft)
        return future

    def catch_up(self) -> Future[None]:
        """Have the model learn whatever it lacks."""
        return self.submit(lambda: None)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make the changes inside one transaction, and train once, after it."""
        if self._batch:
            yield
            return
        wait(self.pending.copy())  # Their training needs the file, which a batch keeps to itself.
        try:
            self.run(self._begin_batch).result()
            yield
        except BaseException:
            self.run(self._abandon_batch).exception()
            raise
        self.run(self._end_batch).result()
        self.catch_up().result()

    def close(self) -> None:
        """Return once every change is on disk."""
        self.run(self._abandon_batch)
        self.closed = True
        self._thread.shutdown()

    def _commit(self, change: Callable[[], T], future: Future[T], draft: Draft | None) -> None:
        try:
            if self._spoiled_by:
                raise self._spoiled_by
            with self._ledger.file.transaction():
                result = change()
                syllabus = self._ledger.syllabus()
        except Exception as error:
            if self._batch:
                self._spoiled_by = error
            if draft:
                draft.ended = True
            self._drafts.follow(self.syllabus.lessons)
            future.set_exception(error)
            return
        self.syllabus = syllabus
        self._drafts.follow(syllabus.lessons)
        if self._batch:
            future.set_result(result)
        else:
            self._trainer.answer_when_learned(future, result)

    def _begin_batch(self) -> None:
        batch = ExitStack()
        batch.enter_context(self._ledger.file.transaction())
        self._batch = batch

    def _abandon_batch(self) -> None:
        if self._batch:
            self._spoiled_by = InputError('The batch was left unfinished.')
            self._end_batch()

    def _end_batch(self) -> None:
        batch, error = self._batch, self._spoiled_by
        self._batch = self._spoiled_by = None
        assert batch
        try:
            with batch:
                if error:
                    raise error
        except Exception:
            self.syllabus = self._ledger.syllabus()
            self._drafts.follow(self.syllabus.lessons)
            raise


def refused(error: InputError) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_exception(error)
    return future
