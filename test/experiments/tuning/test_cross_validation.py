import pytest

from oisvm_place.errors import InputError
from oisvm_place.experiments.tuning.cross_validation import (
    CrossValidation,
    Score,
    evenly_thinned,
    ranking,
)
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.pipes.settings import PipeSettings

LABELS = ['hall'] * 8 + ['bath'] * 2


def ranked(outcomes):
    grid = Grid(PipeSettings(C=10), {'C': tuple(outcomes)})
    return ranking(grid, {PipeSettings(C=C): each for C, each in outcomes.items()}, LABELS, False)


def test_thinning_takes_evenly_from_the_largest_label():
    assert evenly_thinned(LABELS, 6) == [0, 2, 4, 6, 8, 9]


@pytest.mark.parametrize('most', [0, 10, 10**9])
def test_nothing_is_thinned_within_the_bound_or_without_one(most):
    assert evenly_thinned(LABELS, most) == list(range(10))


def test_too_many_samples_or_too_few_labels_are_refused():
    with pytest.raises(InputError, match='20,010 samples to tune on is past the limit'):
        evenly_thinned(LABELS * 2001, 0)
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
