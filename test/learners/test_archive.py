import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.kernels.dense import Linear
from oisvm_place.learners.archive import Archive


@given(st.lists(st.tuples(st.integers(1, 700), st.sampled_from([0.02, 0.5, 0.95, 1])), max_size=6))
def test_an_archive_holds_what_a_list_would(rounds):
    random, archive, held = np.random.default_rng(0), Archive(Linear()), np.empty((0, 2))
    for count, share in rounds:
        more = random.random((count, 2))
        archive.extend(more)
        kept = random.random(len(held) + count) < share
        kept[-1] = True
        archive.keep(kept)
        held = np.vstack([held, more])[kept]
        asked = random.permutation(len(held))[:9]
        np.testing.assert_array_equal(archive.samples(asked), held[asked])
        np.testing.assert_allclose(archive.columns(more[:2]), held @ more[:2].T)
