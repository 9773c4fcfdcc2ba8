"""Runs units of work here, on several cores or on a Dask cluster, and never one twice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

from joblib import Parallel, delayed, parallel_config

from oisvm_place.errors import InputError
from oisvm_place.experiments.cache import Cache, key_of

T = TypeVar('T')
Progress: TypeAlias = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_CONNECT_SECONDS = 10


class Jobs:
    """A context manager. Only this process touches the disk, so workers need not share one.

    `count` is the number of processes, or -1 for one on each core. `scheduler` is the address of
    a Dask scheduler to use instead. Without a `cache` folder nothing is kept.
    """

    def __init__(
        self,
        count: int = 1,
        scheduler: str | None = None,
        cache: Path | None = None,
        progress: Progress = lambda items, description, total: items,
    ) -> None:
        if count < 1 and count != -1:
            raise InputError(f'jobs must be at least 1, or -1 for every core, not {count}.')
        self.progress = progress
        self._count, self._scheduler = count, scheduler
        self._cache = Cache(cache) if cache else None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler:
            self._exits.enter_context(_connect(self._scheduler))
            config = parallel_config('dask', n_jobs=-1)
        else:
            config = parallel_config('loky', n_jobs=self._count, inner_max_num_threads=1)
        self._exits.enter_context(config)
        if self._cache:
            self._exits.callback(self._cache.trim)
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def map(
        self,
        function: Callable[..., T],
        units: Sequence[Any],
        description: str = '',
        shared: tuple[Any, ...] = (),
        digests: Sequence[object] | None = None,
    ) -> list[T]:
        """Return `function(*shared, unit)` for each unit, keeping each result as it comes.

        `function` is at the top level of a module, and depends on its arguments alone. Large
        arrays belong in `shared`, which is read and sent once. They may arrive read-only.
        `digests` stand for the content of units that would be slow to read again.
        """
        if not self._cache:
            return list(self.stream(function, units, description, len(units), shared))
        work = key_of(function.__module__, function.__qualname__, shared)
        keys = [key_of(work, unit) for unit in digests or units]
        results = {}
        for key in keys:
            with suppress(KeyError):
                results[key] = self._cache[key]
        missing = {key: unit for key, unit in zip(keys, units) if key not in results}
        fresh = self.stream(function, missing.values(), description, len(missing), shared)
        for result, key in zip(fresh, missing):
            results[key] = self._cache[key] = result
        return [results[key] for key in keys]

    def stream(
        self,
        function: Callable[..., T],
        units: Iterable[Any],
        description: str = '',
        total: int | None = None,
        shared: tuple[Any, ...] = (),
    ) -> Iterator[T]:
        """Yield what `map` returns but keep nothing, taking `units` as workers become free."""
        if total != 0:
            calls = (delayed(function)(*shared, unit) for unit in units)
            results = Parallel(return_as='generator', batch_size=1)(calls)
            yield from self.progress(results, description, total) if description else results

    def reuse(self, inputs: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, run in this process unless it was once run for equal `inputs`."""
        if not self._cache:
            return compute()
        key = key_of(inputs)
        with suppress(KeyError):
            return self._cache[key]
        result = self._cache[key] = compute()
        return result


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Run: pip install 'dask[distributed]' 'joblib>=1.4'"
        ) from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f'No Dask scheduler answers at {address} ({error}). '
            'Give the address that `dask scheduler` printed; docs/experiments.md shows how.'
        ) from None
