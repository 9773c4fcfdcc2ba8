"""The features of IDOL2's sequences, which are known again by the bytes of their files."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeAlias

from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.experiments.cache import digest_of_files
from oisvm_place.experiments.frames import Described, describe
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.features.crfh import CRFH
from oisvm_place.recordings.idol2 import Idol2Sequence, frame_folder
from oisvm_place.recordings.recording import open_recording

PARTS = 5  # One for each frame of a second.
Extractor: TypeAlias = Callable[[Image], Array]

_CRFH = CRFH(normalize=False)


class Sequences:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._digest = cache(_digest)
        self.described = lru_cache(12)(self._described)  # All of one robot stay in memory.

    def _described(self, sequence: Idol2Sequence, extractor: Extractor) -> Described:
        def compute() -> Described:
            recording = open_recording(sequence.path)
            count = recording.frame_count()
            frames = self._jobs.progress(recording.frames(), name_of(sequence), count)
            return describe(frames, _extract, extractor, self._jobs)

        described = self._jobs.reuse((self._digest(sequence.path), extractor), compute)
        described.warn()
        if len(described.samples) < PARTS:
            raise InputError(
                f'{sequence.path} has {len(described.samples)} frames, too few for {PARTS} parts. '
                'Download it again, or move it out of the folder.'
            )
        return described


def name_of(sequence: Idol2Sequence) -> str:
    return f'{sequence.robot}_{sequence.lighting}{sequence.number}'


def reference_crfh(image: Image) -> Array:
    return _CRFH(image)


def _digest(path: Path) -> str:
    if path.is_file():
        return digest_of_files([path])
    if folder := frame_folder(path):
        return digest_of_files(filter(Path.is_file, folder.iterdir()))
    raise InputError(
        f'{path} has no IDOL2 frames, neither directly nor under png/. '
        'Unpack the sequence again, or move it out of the folder.'
    )


def _extract(extractor: Extractor, images: list[Image]) -> list[Array]:
    return [extractor(image) for image in images]
