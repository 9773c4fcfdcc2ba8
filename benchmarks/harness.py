"""Times us beside a peer: the two sides alternate, and medians count."""

import os
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


class Unavailable(Exception):
    """A group of rows cannot run here; the message says what is missing."""


@dataclass(frozen=True)
class Row:
    """Seconds for one piece of work. A row without a peer only reports."""

    work: str
    ours: float
    peer: str = ''
    theirs: float | None = None
    target: float | None = None  # How many times faster we mean to be.
    note: str = ''  # Only what this run measured: accuracy on both sides, or the floor.


def data(name: str) -> Path:
    """Return a folder or file of the real data."""
    if 'OISVM_PLACE_DATA' not in os.environ:
        raise Unavailable('set OISVM_PLACE_DATA to the folder of real data')
    return Path(os.environ['OISVM_PLACE_DATA']) / name


def peak_megabytes(process: int | str = 'self') -> float:
    """Return the most that a process has had in memory, with the libraries that others share."""
    status = Path(f'/proc/{process}/status').read_text()
    return int(re.findall(r'VmHWM:\s+(\d+)', status)[0]) / 1024


def seconds(work: Callable[[], object], calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def race(*sides: Callable[[], object], budget: float = 1.0, rounds: int = 3) -> list[float]:
    """Return each side's median seconds a call, over `rounds` or `budget` seconds if longer."""
    deadline = time.perf_counter() + budget
    first = [seconds(side) for side in sides]
    calls = [max(1, int(0.01 / max(taken, 1e-7))) for taken in first]
    # A first call is a warm-up, unless it is so long that warming up cannot matter.
    times = [[taken] if taken > 1 else [] for taken in first]
    while min(map(len, times)) < rounds or time.perf_counter() < deadline:
        for side, count, taken in zip(sides, calls, times):
            taken.append(seconds(side, count))
    return [statistics.median(taken) for taken in times]
