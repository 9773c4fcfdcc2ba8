import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.errors import InputError
from oisvm_place.features.cues import Extractor, cue_kernel
from oisvm_place.features.settings import CueSettings
from oisvm_place.kernels import archive
from oisvm_place.simulation.building import Building

KERNEL = cue_kernel(CueSettings())


@pytest.fixture(scope='module', autouse=True)
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, 'MOST_INDEXED', 8)
        patch.setattr(archive, '_BLOCK', 5)
        yield


@pytest.fixture(scope='module')
def frames():
    extract = Extractor(CueSettings())
    return [extract(frame.image).arrays for frame in Building(2).tour(frames=12)]


@given(steps=st.lists(st.tuples(st.integers(0, 12), st.floats(0, 1.2)), min_size=1, max_size=4))
def test_rows_are_those_of_a_store_as_samples_come_and_go(frames, steps):
    kept, held, random = KERNEL.archive(), [], np.random.default_rng(0)
    for added, share in steps:
        kept.extend(frames[:added])
        held += frames[:added]
        positions = np.resize(random.permutation(len(held)), int(share * len(held)))
        kept, held = kept.take(positions), [held[position] for position in positions]
    expected = KERNEL(frames[:2], held)
    np.testing.assert_allclose(kept.rows(frames[:2]), expected, atol=1e-5)
    np.testing.assert_array_equal(KERNEL(frames[:2], kept.samples(np.arange(len(held)))), expected)


def test_a_long_archive_holds_little_more_than_the_descriptors(frames):
    tracemalloc.start()
    kept = KERNEL.archive()
    kept.extend(frames * 5)
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert taken < 0.35 * 5 * sum(frame['crfh'].nbytes for frame in frames)


@pytest.mark.parametrize('count', [3, 12])
def test_a_bad_sample_changes_nothing_and_a_pickle_gives_the_same_rows(frames, count):
    kept = KERNEL.archive()
    kept.extend(frames[:count])
    with pytest.raises(InputError, match='uint8'):
        kept.extend([frames[0], frames[1] | {'sift': np.ones(3)}])
    rows = pickle.loads(pickle.dumps(kept)).rows(frames[:2])
    np.testing.assert_allclose(rows, KERNEL(frames[:2], frames[:count]), atol=1e-5)
