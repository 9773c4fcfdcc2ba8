"""Long work beside the page, with its progress and its failures."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

from oisvm_place.errors import InputError
from oisvm_place.web.feed import Feed

T = TypeVar('T')
Watch = Callable[[Iterable[Any], int], Iterator[Any]]  # Takes items and their number.


class Jobs:
    """Each job has a thread. `submit` runs a function on the thread that starts jobs."""

    def __init__(self, feed: Feed, submit: Callable[[Callable[[], Any]], object]) -> None:
        self._feed, self._submit = feed, submit
        self._threads: list[threading.Thread] = []
        self._current: dict[str, object] = {}
        self._shown: dict[str, dict[str, Any]] = {}

    def start(self, title: str, work: Callable[[Watch], T], done: Callable[[T], object]) -> None:
        """Pass the result of `work` to `done`, unless a later job has the same title."""
        self._current[title] = job = object()

        def report(state: dict[str, Any], then: Callable[[], object] = lambda: None) -> None:
            if self._current.get(title) is job:
                then()
                self._shown[title] = state
                self._feed.publish('jobs', {name: s for name, s in self._shown.items() if s})

        def watch(items: Iterable[Any], total: int) -> Iterator[Any]:
            for number, item in enumerate(items):
                if self._current.get(title) is not job:
                    raise CancelledError
                if number % (total // 100 + 1) == 0:
                    self._submit(partial(report, {'share': min(number / total, 1)}))
                yield item

        def run() -> None:
            try:
                self._submit(partial(report, {}, partial(done, work(watch))))
            except CancelledError:
                pass
            except Exception as error:
                if not isinstance(error, InputError | OSError):
                    logging.getLogger(__name__).exception('%s failed.', title)
                self._submit(partial(report, {'error': str(error)}))

        report({'share': 0})
        self._threads.append(threading.Thread(target=run, name=title))
        self._threads[-1].start()

    def close(self) -> None:
        self._current.clear()
        for thread in self._threads:
            thread.join()
