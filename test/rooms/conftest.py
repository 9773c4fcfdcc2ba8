from collections import defaultdict

import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.features.cues import Extractor
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.simulation.building import Building


@pytest.fixture(scope='session')
def tours():
    """Two simulated tours, each with the features of its frames by room."""
    extract, tours = Extractor(RoomSettings()), [defaultdict(list), defaultdict(list)]
    for seed, tour in enumerate(tours):
        for frame in Building(4).tour(seed):
            tour[frame.label].append(extract(frame.image))
    return tours


@pytest.fixture
def rooms(tours):
    """A recognizer that knows the kitchen and the office."""
    with RoomRecognizer(silence_seconds=30) as rooms:
        for label in 'kitchen', 'office':
            rooms.teach(tours[0][label], label)
        yield rooms
