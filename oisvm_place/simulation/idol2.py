"""A simulated data set with the layout, the names and the size of KTH-IDOL2."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2

from oisvm_place.recordings.idol2 import LIGHTINGS, ROBOTS, ROOMS, file_name
from oisvm_place.simulation.building import Building

_CAMERA_HEIGHTS = {'dum': 0.36, 'min': 0.98}
_CODES = {ROOMS[code]: code for code in ('CR', 'BO', 'EO', 'KT', 'PA')}
SEQUENCES = list(product(ROBOTS, LIGHTINGS, range(1, 5)))


def write_sequences(
    folder: Path, sequences: list[tuple[str, str, int]], frames: int, seed: int = 0
) -> Iterator[Path]:
    """Write each (robot, lighting, number) into `folder`, and yield each file once it is there."""
    building = Building(list(_CODES), seed)
    for robot, lighting, number in sequences:
        index = SEQUENCES.index((robot, lighting, number))
        tour = building.tour(
            index,
            frames=frames,
            lighting=lighting,
            furnishing=0 if number <= 2 else 1,  # The real 3 and 4 were recorded months later.
            camera_height=_CAMERA_HEIGHTS[robot],
            start=1_140_000_000.0 + 86_400 * index,
        )
        sequence = folder / f'{robot}_{lighting}{number}'
        sequence.mkdir(parents=True)
        for frame in tour:
            assert frame.label and frame.pose
            path = sequence / file_name(frame.stamp, _CODES[frame.label], frame.pose)
            path.write_bytes(cv2.imencode('.png', frame.image)[1].tobytes())
            yield path
