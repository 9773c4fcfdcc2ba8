"""The background thread in which the student learns."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from oisvm_place.teaching.student import Student

# A snapshot is tens of megabytes and a robot's disk is often an SD card, so they are spaced out.
# The lessons are on disk regardless, and a restart learns those that the snapshot lacks.
SAVE_EVERY_SECONDS = 30.0
SAVE_WHEN_IDLE_SECONDS = 0.5


class Trainer:
    """Requests that arrive during training are served together by the next round."""

    def __init__(self, student: Student, hurry: bool) -> None:
        self.failure = ''
        self._student, self._hurry = student, hurry
        self._changed = threading.Condition()
        self._waiting: list[tuple[Future[Any], Any]] = []
        self._thread: threading.Thread | None = None
        self._closing = False
        self._saved_at = self._unsaved_since = time.monotonic()

    def answer_when_learned(self, future: Future[Any], result: Any) -> None:
        """Give `future` its `result` once the model knows the ledger as it is now."""
        with self._changed:
            self._waiting.append((future, result))
            self._changed.notify()
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name='trainer', daemon=True)
                self._thread.start()

    def close(self, timeout: float | None) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
            thread = self._thread
        if thread and thread is not threading.current_thread():
            thread.join(timeout)

    def _work(self) -> None:
        while job := self._next_job():
            job()

    def _next_job(self) -> Callable[[], None] | None:
        with self._changed:
            if self._student.unsaved:
                self._changed.wait_for(lambda: self._waiting or self._closing, self._save_delay())
                if not self._waiting or self._overdue():
                    return self._save
            if self._waiting:
                waiting, self._waiting = self._waiting, []
                return partial(self._train, waiting)
            self._thread = None
            return None

    def _save_delay(self) -> float:
        due = 0 if self._student.never_saved else self._saved_at + SAVE_EVERY_SECONDS
        return max(SAVE_WHEN_IDLE_SECONDS, due - time.monotonic())

    def _overdue(self) -> bool:
        return time.monotonic() > self._unsaved_since + 2 * SAVE_EVERY_SECONDS

    def _train(self, waiting: list[tuple[Future[Any], Any]]) -> None:
        if not self._student.unsaved:
            self._unsaved_since = time.monotonic()
        try:
            self._student.catch_up(self._hurry)
        except Exception as error:
            self.failure = f'Training failed: {error}'
            for future, _ in waiting:
                future.set_exception(error)
        else:
            self.failure = ''
            for future, result in waiting:
                future.set_result(result)

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        try:
            self._student.save()
        except Exception as error:
            self.failure = f'The lessons are safe, but a restart will train them again: {error}'
