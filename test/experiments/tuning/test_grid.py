import pytest

from oisvm_place.errors import InputError
from oisvm_place.experiments.tuning.grid import grid_of
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.rooms.settings import RoomSettings


@pytest.mark.parametrize(
    ('start', 'varied'),
    [
        (RoomSettings(C=7, eta=0.2), {'cues', 'crfh_gamma', 'eta', 'C'}),
        (PipeSettings(C=7, gamma=0.3), {'kernel', 'gamma', 'C', 'tau'}),
    ],
)
def test_the_default_grid_varies_the_papers_settings_and_holds_the_start(start, varied):
    grid = grid_of(start, [], [])
    assert start in grid.candidates() and set(grid.varied(start)) == varied


def test_a_setting_is_not_varied_where_it_has_no_effect():
    asked = ['cues=sift,sift+crfh', 'crfh-gamma = 1, 2, 2.0']
    grid = grid_of(RoomSettings(), asked, fixed=['C', 'eta'])
    assert [grid.varied(candidate) for candidate in grid.candidates()] == [
        {'cues': ('sift',)},
        {'cues': ('crfh', 'sift'), 'crfh_gamma': 1},
        {'cues': ('crfh', 'sift'), 'crfh_gamma': 2},
    ]
    linear = grid_of(PipeSettings(learner='isvm'), ['kernel=linear', 'C=1,2'], [])
    assert len(linear.candidates()) == 2


@pytest.mark.parametrize(
    ('asked', 'cause'),
    [
        (['speed=1'], "cannot vary 'speed'. It can vary cues"),
        (['C'], 'has no values'),
        (['C=1,much'], "C must be a number, not 'much'"),
        (['eta=0.1'], 'eta is both fixed and in --grid'),
        ([f'{n}={",".join(map(str, range(1, 400)))}' for n in ('C', 'max_basis')], 'the limit'),
    ],
)
def test_a_bad_grid_is_refused_with_its_cause(asked, cause):
    with pytest.raises(InputError, match=cause):
        grid_of(RoomSettings(), asked, fixed=['eta']).candidates()
