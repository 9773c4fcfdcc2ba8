"""Every thread and future of teaching. A change is committed, then learned, then answered."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from oisvm_place.errors import InputError
from oisvm_place.store.backup import back_up
from oisvm_place.store.lesson_store import LessonStore
from oisvm_place.teaching.training import Training

T = TypeVar('T')

# A snapshot is tens of megabytes and a robot's disk is often an SD card, so they are spaced out.
# The lessons are on disk regardless, and a restart learns those that the snapshot lacks.
SAVE_EVERY_SECONDS = 30.0
SAVE_WHEN_IDLE_SECONDS = 0.5


class _Committed(NamedTuple):
    future: Future[Any]
    result: Any
    adds: bool


class Trainer:
    """One thread commits changes in order, and another learns all that were committed meanwhile.

    So neither a long training nor a backup keeps a lesson from the disk.
    """

    def __init__(self, store: LessonStore, training: Training, live: bool) -> None:
        self._store, self._training, self._live = store, training, live
        self.failure = ''
        self.closed = False
        self.pending: dict[Future[Any], bool] = {}  # With whether each adds samples.
        self.unwritten: set[Future[Any]] = set()
        self._writer = ThreadPoolExecutor(1, 'writer')
        self._learner: threading.Thread | None = None
        self._solving = threading.Lock()
        self._changed = threading.Condition(store.file.lock)
        self._committed: list[_Committed] = []
        self._backups: set[Future[Path]] = set()
        self._give_up_backups: Future[None] = Future()
        self._batch: list[Future[Any]] | None = None
        self._saved_at = self._unsaved_since = time.monotonic()

    def submit(self, change: Callable[[], T], adds: bool = False) -> Future[T]:
        """Make `change` one transaction. Samples that it `adds` go again if training fails."""
        if self.closed:
            return refused(self._store.file.refusal())
        future: Future[T] = _running()
        if self._batch is not None:
            _complete(future, change)
            self._batch.append(future)
            return future
        self.pending[future] = adds
        self.unwritten.add(future)
        future.add_done_callback(self.pending.pop)
        self._writer.submit(self._commit, change, future, adds)
        return future

    def edit(self, change: Callable[[], T], adds: bool = False) -> Future[T]:
        """Submit a change to existing lessons, which stands even if training fails."""
        if self._batch is None and not self.closed:
            self._writer.submit(self._before_an_edit, [*self._backups])
        return self.submit(change, adds)

    def backup(self, path: str | Path | None) -> Future[Path]:
        if self.closed:
            return refused(self._store.file.refusal())
        if self._batch is not None:
            return refused(InputError('A model cannot be copied in the middle of a batch.'))

        def copy() -> Path:
            return back_up(self._store.file, path, self._stop_a_given_up_backup)

        future: Future[Path] = _running()
        self._backups.add(future)
        future.add_done_callback(self._backups.discard)
        thread = threading.Thread(target=_complete, args=(future, copy), daemon=True)
        self._writer.submit(thread.start)  # After the changes so far.
        return future

    def read(self, work: Callable[[], T]) -> Future[T]:
        """Do slow `work` that changes nothing, without holding up a change."""
        future: Future[T] = _running()
        if self._batch is not None:  # The caller holds the file.
            _complete(future, work)
        else:
            threading.Thread(target=_complete, args=(future, work), daemon=True).start()
        return future

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make the changes inside, and their training, one transaction on the caller's thread."""
        if self._batch is not None:
            yield
            return
        wait([*self.pending, *self._backups])
        with self._solving:
            self._training.resume()
            model = self._training.model
            try:
                with self._store.transaction():
                    self._batch = []
                    yield
                    for change in self._batch:
                        change.result()
                    self._training.prepare()()
                    self._store.learned = self._store.contents
            except BaseException:
                if self._training.model is not model:
                    self._training.go_back_to(model)
                raise
            finally:
                self._batch = None
        if self._live:
            self._start_learner()

    def close(self, timeout: float | None) -> None:
        """Write every change. Training and backups get `timeout` seconds, and are then left."""
        self.closed = True
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            wait([*self._backups], timeout and timeout / 2)
            if not self._give_up_backups.done():
                self._give_up_backups.set_result(None)
            self._writer.shutdown()
            with self._changed:
                self._changed.notify()
                learner = self._learner
            if learner and learner is not threading.current_thread():
                learner.join(deadline and max(0, deadline - time.monotonic()))
            elif timeout != 0:
                self._save()
        finally:
            self._store.close()

    def _before_an_edit(self, backups: list[Future[Any]]) -> None:
        for backup in backups:  # It must hold what is about to be erased.
            wait([backup, self._give_up_backups], return_when='FIRST_COMPLETED')
        self._training.resume()  # Erasing deletes the snapshot that it resumes from.

    def _commit(self, change: Callable[[], T], future: Future[T], adds: bool) -> None:
        try:
            with self._changed:
                with self._store.transaction():
                    result = change()
                self._committed.append(_Committed(future, result, adds))
                self._start_learner()
        except Exception as error:
            future.set_exception(error)
        finally:
            self.unwritten.discard(future)

    def _start_learner(self) -> None:
        with self._changed:
            self._changed.notify()
            if not self._learner:
                self._learner = threading.Thread(target=self._work, name='trainer', daemon=True)
                self._learner.start()

    def _work(self) -> None:
        while True:
            with self._changed:
                if unsaved := self._training.unsaved:
                    due = self._saved_at + SAVE_EVERY_SECONDS - time.monotonic()
                    delay = max(SAVE_WHEN_IDLE_SECONDS, due if self._training.saved.labels else 0)
                    self._changed.wait_for(lambda: self._committed or self.closed, delay)
                elif not self._committed:
                    self._learner = None
                    return
                else:
                    self._unsaved_since = time.monotonic()
            overdue = time.monotonic() > self._unsaved_since + 2 * SAVE_EVERY_SECONDS
            if unsaved and (overdue or not self._committed):
                self._save()
            else:
                self._train()

    def _train(self) -> None:
        answered: list[_Committed] = []
        try:
            with self._solving:
                self._training.resume()
                with self._changed:
                    answered, self._committed = self._committed, []
                    contents, erasures = self._store.contents, self._store.erasures
                    learn = self._training.prepare(roughly_first=self._live)
                learn()
            with self._changed:
                if erasures != self._store.erasures:
                    contents = contents.without(self._store.contents.erased)
                self._store.learned, self.failure = contents, ''
        except Exception as error:
            self.failure = f'Training failed: {error}'
            answered = self._take_back(answered, error)
        for future, result, _ in answered:
            future.set_result(result)

    def _take_back(self, failed: list[_Committed], error: Exception) -> list[_Committed]:
        """Refuse the samples that are not learned. Return the changes that stand all the same."""
        with self._changed:
            failed, self._committed = failed + self._committed, []
            if not any(change.adds for change in failed):
                return failed
            with suppress(InputError):  # What cannot be taken back is on disk, and so stands.
                self._store.revert()
                self._committed = [change for change in failed if not change.adds]
                if not self._training.model.knows(self._store.contents.training_set):
                    self._committed.append(_Committed(Future(), None, adds=False))
                for future in (change.future for change in failed if change.adds):
                    future.set_exception(error)
                return []
        return failed

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        try:
            with self._solving:
                if self._training.unsaved:
                    self._training.save()
        except Exception as error:
            self.failure = f'The lessons are safe, but a restart will train them again: {error}'

    def _stop_a_given_up_backup(self, *_: int) -> None:
        if self._give_up_backups.done():
            raise InputError('The backup was given up, because the model is closing.')


def refused(error: InputError) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_exception(error)
    return future


def then(future: Future[Any], change: Callable[[Any], T]) -> Future[T]:
    """Return the future of what `change` makes of the result of `future`."""
    changed: Future[T] = _running()
    future.add_done_callback(lambda done: _complete(changed, lambda: change(done.result())))
    return changed


def _running() -> Future[Any]:
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()  # A change cannot be called back.
    return future


def _complete(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
