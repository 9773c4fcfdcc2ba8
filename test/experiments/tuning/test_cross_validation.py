import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.experiments.tuning.cross_validation import (
    CrossValidation,
    Score,
    check_sample_count,
    ranking,
    thinned,
)
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.kernels.dense import RBF
from oisvm_place.pipes.settings import PipeSettings

LABELS = ['hall'] * 8 + ['bath'] * 2


def ranked(outcomes):
    grid = Grid(PipeSettings(C=10), {'C': tuple(outcomes)})
    return ranking(grid, {PipeSettings(C=C): each for C, each in outcomes.items()}, LABELS, False)


def kept(places, labels, most):
    samples, names = thinned(zip(np.array(places, float)[:, None], labels), RBF(0.1), most)
    return [int(sample[0]) for sample in samples], names


def test_thinning_drops_the_copies_of_the_largest_label():
    places, labels = kept([0, 0, 0, 1, 2, 2, 2, 3, 9, 9], LABELS, 6)
    assert (places, labels) == ([0, 1, 2, 3, 9, 9], ['hall'] * 4 + ['bath'] * 2)


def test_a_long_recording_keeps_each_place_where_the_robot_stood():
    places, _ = kept(np.repeat(np.arange(40), 37), ['hall'] * 40 * 37, 40)
    assert places == list(range(40))


@pytest.mark.parametrize('most', [0, 10, 10**9])
def test_nothing_is_thinned_within_the_bound_or_without_one(most):
    assert kept(range(10), LABELS, most) == (list(range(10)), LABELS)


def test_too_many_samples_or_too_few_labels_are_refused():
    with pytest.raises(InputError, match='20,010 samples to tune on is past the limit'):
        check_sample_count(20_010, 0)
    with pytest.raises(InputError, match='two labels, and has hall'):
        CrossValidation.of(LABELS[:8], random=False)


def test_balanced_accuracy_decides_and_a_tie_keeps_the_start():
    result = ranked({1: [Score(0.8, 1, 5)], 2: [Score(0.9, 0.9, 5)], 10: [Score(0.9, 0.9, 50)]})
    assert [candidate['settings']['C'] for candidate in result['candidates']] == [10, 2, 1]
    assert result['best'] is result['start']


def test_a_candidate_that_cannot_be_trained_stops_the_search_only_if_none_can():
    result = ranked({1: [Score(0.8, 1, 5)], 10: 'Too large.'})
    assert result['refused'] == [{'settings': {'C': 10}, 'reason': 'Too large.'}]
    with pytest.raises(InputError, match='No candidate can be trained. Too large.'):
        ranked({10: 'Too large.'})
