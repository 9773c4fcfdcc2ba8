"""The features of a recording's frames, extracted by the jobs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.skipped import warn_of_skipped
from oisvm_place.features.frames import scaled_frame
from oisvm_place.recordings.items import Frame

_UNIT = 16  # Frames in one unit of work.
_WAVE = 512  # Frames whose pixels are in memory at once.


@dataclass
class Described:
    """A sample and a label for each usable frame, in time order, and why others were skipped."""

    samples: list[Any] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def warn(self) -> None:
        warn_of_skipped(self.skipped, len(self.samples))


def describe(
    frames: Iterable[Frame],
    extract: Callable[[Any, list[Image]], list[Any]],
    recipe: object,
    jobs: Jobs,
) -> Described:
    """Gather all that `frame_samples` yields, and keep no unit of it in the cache."""
    described = Described()
    for sample, label in frame_samples(frames, extract, recipe, jobs.stream, described.skipped):
        described.samples.append(sample)
        described.labels.append(label)
    return described


def frame_samples(
    frames: Iterable[Frame],
    extract: Callable[[Any, list[Image]], list[Any]],
    recipe: object,
    run: Callable[..., Iterable[list[Any]]],
    skipped: Counter[str],
) -> Iterator[tuple[Any, str]]:
    """Call `extract(recipe, images)` on labeled `frames`. It gives None for a useless image.

    `run` is `Jobs.map` or `Jobs.stream`. Workers are sent pixels, not paths.
    """
    pictures = _readable(frames, skipped)
    while wave := list(islice(pictures, _WAVE)):
        labels, images = zip(*wave)
        units = [list(images[at : at + _UNIT]) for at in range(0, len(images), _UNIT)]
        results = run(extract, units, shared=(recipe,))
        for label, sample in zip(labels, [sample for unit in results for sample in unit]):
            if sample is not None:
                yield sample, label


def _readable(frames: Iterable[Frame], skipped: Counter[str]) -> Iterator[tuple[str | None, Image]]:
    for frame in frames:
        try:
            yield frame.label, scaled_frame(frame.image)
        except InputError as error:
            skipped[str(error)] += 1
