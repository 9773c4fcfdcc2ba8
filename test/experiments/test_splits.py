import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.errors import InputError
from oisvm_place.experiments.splits import folds, split

visits = st.lists(st.tuples(st.sampled_from('abc'), st.integers(5, 40)), min_size=1, max_size=12)


def labels_of(visited):
    return np.array([label for label, length in visited for _ in range(length)])


@given(visits, st.booleans(), st.integers(0, 9))
def test_folds_test_each_sample_once_with_every_class_on_both_sides(visited, random, seed):
    labels = labels_of(visited)
    found = folds(labels, random=random, seed=seed)
    assert sorted(np.concatenate([test for _, test in found])) == list(range(len(labels)))
    for train, test in found:
        assert sorted([*train, *test]) == list(range(len(labels)))
        assert set(labels[train]) == set(labels[test]) == set(labels)


@given(visits, st.floats(0.01, 0.99), st.booleans(), st.integers(0, 9))
def test_a_split_has_about_its_share_of_every_class(visited, share, random, seed):
    labels = labels_of(visited)
    train, test = split(labels, share, random=random, seed=seed)
    assert set(labels[train]) == set(labels[test]) == set(labels)
    assert abs(len(train) - share * len(labels)) <= share * len(labels) / 4 + 3


@pytest.mark.parametrize('seed', range(4))
def test_neighbors_stay_together_unless_the_split_is_random(seed):
    labels = np.repeat(['a', 'b'], 500)

    def parted_neighbors(random):
        train, _ = split(labels, 0.3, random=random, seed=seed)
        return np.diff(np.isin(np.arange(1000), train)).sum()

    assert parted_neighbors(False) <= 5
    assert parted_neighbors(True) > 300


def test_a_short_visit_is_not_cut_in_two():
    labels = labels_of([visit for n in [9, 11, 10, 8, 12] * 3 for visit in [('a', 50), ('b', n)]])
    for train, test in folds(labels):
        defects = test[labels[test] == 'b']
        assert not {*(defects - 1), *(defects + 1)} & set(train[labels[train] == 'b'])


def test_each_seed_gives_its_own_split():
    labels = np.repeat(['a', 'b'], 200)
    assert len({split(labels, 0.3, seed=seed).train.tobytes() for seed in range(10)}) == 10


def test_a_class_that_is_too_small_is_named():
    with pytest.raises(InputError, match="'attic' has 3 of the 5"):
        folds(['hall'] * 20 + ['attic'] * 3)
