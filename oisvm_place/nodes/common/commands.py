"""The console's commands, and what a typed line means. It knows nothing of ROS."""

import io
import shlex
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.labels import label_key


class Command(NamedTuple):
    """`arguments` maps words of the usage to fields of the request. One in brackets may be left."""

    service: str  # Empty for the console's own.
    kind: str  # The name of the service's type.
    help: str
    arguments: dict[str, str] = {}
    subject: str = ''  # Empty for both.


NAME = {'NAME': 'label'}
COMMANDS = {
    'correct': Command('correct', 'Correct', 'The same as NAME alone, but it never asks.', NAME),
    'tour': Command('start_tour', 'Label', 'Everything seen is NAME, until /tour or /stop.', NAME),
    'stop': Command('stop_tour', 'Trigger', 'End the tour.'),
    'undo': Command('undo', 'Undo', 'Take back a lesson, by default the latest.', {'[ID]': 'id'}),
    'relabel': Command('relabel', 'Relabel', 'Give a lesson another name.', {'ID': 'id', **NAME}),
    'rename': Command(
        'rename', 'Rename', 'Rename or merge a label.', {'OLD': 'old_label', 'NEW': 'new_label'}
    ),
    'forget': Command('forget', 'Label', 'Erase every lesson of NAME.', NAME),
    'forget_self_taught': Command(
        'forget_self_taught', 'Trigger', 'Erase all that the robot taught itself.', {}, 'place'
    ),
    'labels': Command('labels', 'ListLabels', 'List what has been taught.'),
    'lessons': Command('lessons', 'ListLessons', 'List the lessons, and how much each disagrees.'),
    'backup': Command('backup', 'Trigger', 'Copy the model file.'),
    'merge': Command('merge', 'Trigger', 'Take up the merged file beside the model file.'),
    'report': Command('report', 'Report', 'Write the report so far.', {'[ASSET]': 'asset'}, 'pipe'),
    'locate': Command('locate', 'Locate', 'Say where NAME is.', NAME, 'place'),
    'go_to': Command('go_to', 'Locate', 'Send Nav2 a goal in NAME.', NAME, 'place'),
    'room_at': Command('room_at', 'RoomAt', 'Name the room there.', {'X': 'x', 'Y': 'y'}, 'place'),
    'relocalize': Command('relocalize', 'Trigger', 'Set the pose from the camera.', {}, 'place'),
    'new_drive': Command('new_drive', 'Trigger', 'Begin another pipe.', {}, 'pipe'),
    'help': Command('', '', 'Show this.'),
    'quit': Command('', '', 'Leave. Tab completes, ↑ recalls, and Esc clears the line.'),
}
NUMBERS = {'ID': int, 'X': float, 'Y': float}
LEAST_LIKENESS = 0.75  # Of a typing mistake to what was meant.


def commands_for(subject: str) -> dict[str, Command]:
    return {name: each for name, each in COMMANDS.items() if each.subject in ('', subject)}


def usage(name: str) -> str:
    return ' '.join([f'/{name}', *COMMANDS[name].arguments])


def help_text(names: Iterable[str]) -> str:
    rows = [('NAME', 'Teach NAME for the moment of your first keystroke.')]
    rows += [(usage(name), COMMANDS[name].help) for name in names]
    return '\n'.join(f'{words:19} {effect}' for words, effect in rows)


def parse(line: str, commands: dict[str, Command]) -> tuple[str, dict[str, Any]]:
    """Return the command in `line` and its request's fields. The last takes the rest of it."""
    if not line.startswith('/'):
        return 'correct', {'label': line}
    word, rest = _first_word(line[1:])
    if not (name := _spellings(commands).get(word.lower())):
        near = _command_like(word, commands)
        hint = f'Did you mean {usage(near)}?' if near else 'Type /help for the list.'
        raise InputError(f'There is no command /{word}. {hint}')
    fields: dict[str, Any] = {}
    try:
        for place, (shown, field) in enumerate(commands[name].arguments.items(), 1):
            if place < len(commands[name].arguments) or rest.startswith('"'):
                text, rest = _first_word(rest)
            else:
                text, rest = rest, ''
            if text or not shown.startswith('['):
                fields[field] = _value(shown.strip('[]'), text)
        if rest:
            raise ValueError(rest)
    except ValueError:
        quoting = ' Put "quotes" around OLD if it has spaces.' * ('OLD' in commands[name].arguments)
        raise InputError(f'Type {usage(name)}.{quoting}') from None
    return name, fields


def likely_meant(line: str, commands: dict[str, Command], labels: Sequence[str]) -> str | None:
    """Return the line that was probably meant, if this one would make a new label by mistake."""
    name, fields = parse(line, commands)
    if line.startswith('/') and name not in ('tour', 'relabel'):
        return None
    typed, known = fields['label'], {label_key(label): label for label in labels}
    if (key := label_key(typed)) in known:
        return None
    word, rest = _first_word(line.lstrip('\\'))
    command = None if line.startswith('/') else _command_like(word, commands)
    if command and (commands[command].arguments or not rest):
        return f'/{command} {rest}'.strip()
    # Offices 101 and 102 are no mistake.
    alike = [other for other in known if _digits(other) == _digits(key)]
    for near in get_close_matches(key, alike, 1, LEAST_LIKENESS):
        return known[near].join(line.rsplit(typed, 1))
    return None


def completions(text: str, commands: dict[str, Command], labels: Sequence[str]) -> list[str]:
    """Return the lines that `text` may be the start of."""
    lines = [*labels]
    if text.startswith('/'):
        word, space, rest = text.partition(' ')
        lines = [f'/{name}' for name in commands]
        if space and (command := commands.get(word[1:])):
            arguments = [*command.arguments]
            head, quote = f'{word} ', arguments[:1] == ['OLD']
            if arguments[1:] and ' ' in rest and not rest.startswith('"'):
                head, quote = f'{head}{rest.split(" ")[0]} ', False
            elif arguments[:1] not in (['NAME'], ['OLD']):
                return []
            lines = [head + (f'"{x}"' if quote and ' ' in x else x) for x in labels]
    return [line for line in lines if _plain(line).startswith(_plain(text))]


def _spellings(commands: dict[str, Command]) -> dict[str, str]:
    services = {each.service: name for name, each in commands.items() if each.service}
    return {**services, 'exit': 'quit', '?': 'help'} | {name: name for name in commands}


def _command_like(word: str, commands: dict[str, Command]) -> str | None:
    spellings = _spellings(commands)
    near = get_close_matches(word.lower(), spellings, 1, LEAST_LIKENESS)
    # One other letter in four makes another word, such as shop; swapped letters do not.
    if near and (len(word) > 4 or set(word.lower()) <= set(near[0])):
        return spellings[near[0]]
    return None


def _first_word(text: str) -> tuple[str, str]:
    words = shlex.shlex(stream := io.StringIO(text), posix=True)
    words.whitespace_split, words.commenters, words.escape = True, '', ''
    words.quotes = '"' if text.count('"') % 2 == 0 else ''
    return words.get_token() or '', stream.read().strip()


def _value(shown: str, text: str) -> Any:
    value = NUMBERS.get(shown, str)(text)
    if not text or (shown == 'ID' and not 0 <= value < 2**63):
        raise ValueError(text)
    return value


def _plain(text: str) -> str:
    return text.replace('"', '').casefold()


def _digits(text: str) -> str:
    return ''.join(filter(str.isdigit, text))
