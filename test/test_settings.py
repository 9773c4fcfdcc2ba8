import pytest

from oisvm_place import InputError
from oisvm_place.rooms.settings import RoomSettings


def test_settings_read_back_from_their_text():
    settings = RoomSettings(cues=['sift', 'crfh'], weights=[0.1, 3], C=10, sift_upright=False)
    text = settings.as_text(declared.name for declared in settings.declared())
    assert RoomSettings(**text) == settings
    assert isinstance(settings.C, float)


@pytest.mark.parametrize(
    ('values', 'cause'),
    [
        ({'C': 'ten'}, 'C must be a number'),
        ({'C': float('nan')}, 'C must be a number'),
        ({'max_basis': 2.5}, 'whole number'),
        ({'max_basis': True}, 'whole number'),
        ({'eta': -1}, 'at least 0'),
        ({'sift_upright': 'perhaps'}, 'true or false'),
        ({'max_bases': 5}, 'Did you mean max_basis'),
    ],
)
def test_a_bad_setting_is_refused_with_the_reason(values, cause):
    with pytest.raises(InputError, match=cause):
        RoomSettings().changed(values)
