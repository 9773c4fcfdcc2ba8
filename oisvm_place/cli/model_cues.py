"""`model cues`: a model of rooms with other cues, made from the pictures that it kept."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oisvm_place.cli.models import open_store, settings_of
from oisvm_place.cli.options import FILE, Commands, add_settings, given_settings, progress
from oisvm_place.errors import InputError
from oisvm_place.files import written_whole
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.teaching.wording import counted

if TYPE_CHECKING:
    from oisvm_place.rooms.recognizer import RoomRecognizer
    from oisvm_place.sensors.observation import Observation
    from oisvm_place.store.contents import Contents
    from oisvm_place.store.lesson_store import LessonStore

LISTED = 20  # Lessons in an error.


def add_command(actions: Commands) -> None:
    about = 'make other cues from the pictures that keep_pictures has kept'
    cues = actions.add_parser('cues', help=about, description=about)
    cues.add_argument('model', type=Path, metavar='MODEL', help='a model file; it is not changed')
    cues.add_argument('--output', **FILE, required=True, help='the new model file')
    add_settings(cues, RoomSettings)
    cues.set_defaults(run=_change_cues)


def _change_cues(args: argparse.Namespace) -> None:
    from oisvm_place.rooms.recognizer import RoomRecognizer

    given, output = given_settings(args, RoomSettings), args.output.expanduser()
    if output.exists():
        raise InputError(f'{args.output} exists already. Move it, or choose another name.')
    with open_store(args.model, 'copy') as old:
        _check_pictures(old)
        settings = _new_settings(old.contents, given)
        with written_whole(output) as new, RoomRecognizer(model_file=new, **settings) as rooms:
            rooms.teacher.remake(old.contents, _described(old, rooms))
            lessons, cues = counted(len(rooms.lessons()), 'lesson'), ','.join(rooms.settings.cues)
    print(f'{args.output} has the {lessons} of {args.model}, with the cues {cues}.')


def _check_pictures(store: 'LessonStore') -> None:
    from oisvm_place.store.remake import lessons_without_raw

    name = store.file.name
    if store.kind != 'rooms' or not store.contents.members:
        raise InputError(f'{name} has no lessons of rooms, so it has no cues to change.')
    if lacking := lessons_without_raw(store):
        listed = ', '.join([*map(str, lacking[:LISTED]), *['…'] * (len(lacking) > LISTED)])
        raise InputError(
            f'{name} lacks pictures for {len(lacking)} of its '
            f'{counted(len(store.contents.lessons), "lesson")} ({listed}), taught without '
            'keep_pictures. Undo those, or teach again from a bag with `model labels`.'
        )


def _new_settings(old: 'Contents', given: dict[str, Any]) -> dict[str, Any]:
    """Those not given stay, but the cues are the best that are installed."""
    from oisvm_place.features.cues import with_best_cues

    kept = vars(settings_of('rooms', {**old.settings, **old.signature}))
    cues = RoomSettings().changed(with_best_cues(given)).cues
    weights = kept['weights'] if given.get('cues', cues) == kept['cues'] else ()
    return kept | {'cues': cues, 'weights': weights} | given


def _described(old: 'LessonStore', rooms: 'RoomRecognizer') -> 'Iterator[tuple[int, Observation]]':
    from oisvm_place.features.cues import Extractor
    from oisvm_place.rooms.pictures import image_of
    from oisvm_place.sensors.observation import Observation

    extractor, ids = Extractor(rooms.settings), old.contents.training_set.ids
    for place in progress(range(len(ids)), 'Describing the pictures'):
        [raw] = old.raw(ids[place : place + 1])
        assert raw
        sample = rooms.sample(extractor.describe(image_of(raw)))
        yield (
            int(ids[place]),
            Observation(sample, raw=raw if rooms.settings.keep_pictures else None),
        )
