"""What lines typed in the console mean."""

import pytest

from oisvm_place.errors import InputError
from oisvm_place.nodes.common.commands import commands_for, completions, likely_meant, parse

COMMANDS = commands_for('place')
LABELS = ['kitchen', 'meeting room', 'office 101']


@pytest.mark.parametrize(
    ('line', 'meant'),
    [
        ('stop', '/stop'),
        ('Undo', '/undo'),
        ('tour kitchen', '/tour kitchen'),
        ('stpo', '/stop'),
        ('kitchn', 'kitchen'),
        ('/tour meting room', '/tour meeting room'),
        ('/tour "meting room"', '/tour "meeting room"'),
        ('KITCHEN', None),
        ('office 102', None),
        ('lab', None),
        ('shop', None),
        ('help desk', None),
        ('/correct stop', None),
    ],
)
def test_only_a_likely_mistake_is_asked_about(line, meant):
    assert likely_meant(line, COMMANDS, LABELS) == meant


def test_arguments_become_the_fields_of_a_request():
    assert parse("/relabel 3 Ann's room", COMMANDS) == ('relabel', {'id': 3, 'label': "Ann's room"})
    assert parse('/rename "a b" c d', COMMANDS)[1] == {'old_label': 'a b', 'new_label': 'c d'}
    assert parse('/undo', COMMANDS) == ('undo', {})


@pytest.mark.parametrize('line', ['/undo x', '/undo -1', '/tour', '/stop it', '/new_drive', '/'])
def test_a_line_that_fits_no_command_is_refused(line):
    with pytest.raises(InputError, match='Type /|Did you mean /'):
        parse(line, COMMANDS)


def test_commands_and_labels_are_completed():
    typed = '/rela', 'K', '/tour m', '/rename m', '/relabel 2 k', '/undo '
    assert [completions(text, COMMANDS, LABELS) for text in typed] == [
        ['/relabel'],
        ['kitchen'],
        ['/tour meeting room'],
        ['/rename "meeting room"'],
        ['/relabel 2 kitchen'],
        [],
    ]
