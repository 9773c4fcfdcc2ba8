"""`model merge`: one model from the lessons of several."""

import argparse
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from oisvm_place.cli.models import open_learner, open_store, settings_of
from oisvm_place.cli.options import FILE, Commands, several_paths
from oisvm_place.errors import InputError
from oisvm_place.files import written_whole
from oisvm_place.teaching.wording import counted, merged

if TYPE_CHECKING:
    from oisvm_place.store.contents import Contents


def add_command(actions: Commands) -> None:
    about = 'join the lessons of several robots'
    merge = actions.add_parser('merge', help=about, description=about)
    merge.add_argument('models', **several_paths('MODEL'), help='model files, also ones in use')
    merge.add_argument('--output', **FILE, required=True, help='a new file, or one of the models')
    merge.add_argument(
        '--max-samples', metavar='X', help="the output's bound (default: the largest of theirs)"
    )
    merge.set_defaults(run=_merge)


def _merge(args: argparse.Namespace) -> None:
    models, output = {path: _contents(path) for path in args.models}, args.output.expanduser()
    kind, settings = _common_settings(models)
    given = {} if args.max_samples is None else {'max_samples': args.max_samples}

    def merge_into(path: Path, settings: Mapping[str, str]) -> str:
        with open_learner(kind, path, {**settings, **given}) as learner:
            changes, lessons = learner.merge(*models), counted(len(learner.lessons()), 'lesson')
            labels = ', '.join(learner.labels()) or 'nothing'
        return f'{merged(changes)} {args.output} has {lessons}, and knows {labels}.'

    if not output.exists():
        with written_whole(output) as partial:
            result = merge_into(partial, settings)
    elif own := [models[path] for path in models if output.samefile(path.expanduser())]:
        result = merge_into(output, {} if own[0].members else settings)
    else:
        raise InputError(
            f'{args.output} exists already. Choose another name, or list it among the models.'
        )
    print(result)


def _contents(path: Path) -> 'Contents':
    with open_store(path) as store:
        return store.contents


def _common_settings(models: 'Mapping[Path, Contents]') -> tuple[str, dict[str, str]]:
    """Return the kind, and the settings at the latest lesson. Refuse models that differ."""
    from oisvm_place.store.merge import check_mergeable

    taught = {path: each for path, each in models.items() if each.members}
    if not taught:
        return max(each.facts.get('kind', '') for each in models.values()) or 'rooms', {}
    (first_name, first), *others = taught.items()
    kind = first.facts['kind']
    for other_name, other in others:
        check_mergeable(str(first_name), kind, first.signature, str(other_name), other)
    erased = {uid for each in models.values() for uid in each.erased}
    own = [settings_of(kind, {**each.settings, **each.signature}) for each in taught.values()]
    names = [declared.name for declared in own[0].declared() if declared.kept == 'taught']
    latest = [
        max((x.sequence for x in each.lessons.values() if x.uid not in erased), default=-inf)
        for each in taught.values()
    ]
    bound = str(max((each.max_samples for each in own), key=lambda most: most or inf))
    texts = [each.as_text(names) | {'max_samples': bound} for each in own]
    settings = max(zip(latest, texts), key=lambda pair: (pair[0], [*pair[1].values()]))[1]
    # What describes one robot, such as its mounting, holds for the fleet only if all agree.
    for name in (declared.name for declared in own[0].declared() if declared.kept == 'always'):
        if len({each.settings.get(name) for each in models.values()}) == 1:
            settings |= own[0].as_text([name])
    return kind, settings
