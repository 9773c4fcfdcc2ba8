"""Settings from a ROS parameter file, which may also serve other nodes and other robots."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from oisvm_place.errors import InputError

ROOM_NODES, PIPE_NODES = ('learner_node', 'camera_node'), ('pipe_node',)
TYPO_LIKENESS = 0.85
_WILDCARDS = {'*': r'/\w+', '**': r'(/\w+)*'}


class _Section(NamedTuple):
    namespace: tuple[str, ...]
    node: str
    values: dict[str, Any]

    def __str__(self) -> str:
        return _joined(*self.namespace, self.node)


class _Pairs(list):
    """A mapping in which a key may come twice, as ROS allows."""


class _Loader(yaml.SafeLoader):
    def pairs(self, node: yaml.MappingNode) -> _Pairs:
        self.flatten_mapping(node)
        return _Pairs((str(key), value) for key, value in self.construct_pairs(node, deep=True))


_Loader.add_constructor('tag:yaml.org,2002:map', _Loader.pairs)


def read_parameters(path: Path, names: list[str]) -> dict[str, Any]:
    """Return the values for `names` that our node would see. A misspelled name is refused."""
    try:
        sections = list(_sections(yaml.load(path.read_bytes(), _Loader)))
    except yaml.YAMLError as error:
        raise InputError(f'{path} is not YAML: {error}') from error
    nodes = ROOM_NODES if 'cues' in names else PIPE_NODES
    ours = [section for section in sections if section.node in (*nodes, *_WILDCARDS)]
    if not ours:
        others = f', only for {", ".join(map(str, sections))}' if sections else ''
        raise InputError(f'{path} has no ros__parameters for {nodes[0]} or /**{others}.')
    namespace = _our_namespace(path, ours, names)
    values: dict[str, Any] = {}
    for section in ours:
        if _applies(section, namespace, nodes):
            values |= section.values
    for name in values.keys() - names:
        if meant := _meant(name, names):
            raise InputError(f'{path} sets {name}. Did you mean {meant}?')
    return {name: values[name] for name in names if name in values}


def _sections(tree: Any, above: tuple[str, ...] = ()) -> Iterator[_Section]:
    for key, child in tree if isinstance(tree, _Pairs) else ():
        if key != 'ros__parameters':
            yield from _sections(child, (*above, *filter(None, key.split('/'))))
        elif isinstance(child, _Pairs):
            yield _Section(above[:-1], above[-1] if above else '**', dict(child))


def _our_namespace(path: Path, ours: list[_Section], names: list[str]) -> tuple[str, ...] | None:
    """Return the one namespace that the file has settings for, if it names one."""
    # Camera drivers are called camera_node too, but set none of our names.
    setting = [s for s in ours if any(_meant(name, names) for name in s.values)]
    named = [section for section in setting if section.node not in _WILDCARDS]
    for_all = [section for section in setting if section.namespace]
    placed = [s for s in named or for_all if _WILDCARDS.keys().isdisjoint(s.namespace)]
    if len({section.namespace for section in placed}) > 1:
        raise InputError(
            f'{path} has settings for several robots: {", ".join(map(str, placed))}. '
            'Give a file with one of them.'
        )
    return placed[0].namespace if placed else None


def _applies(section: _Section, namespace: tuple[str, ...] | None, nodes: tuple[str, ...]) -> bool:
    if namespace is None:
        return set(section.namespace) <= _WILDCARDS.keys()
    parts = (*section.namespace, section.node)
    pattern = ''.join(_WILDCARDS.get(part, f'/{re.escape(part)}') for part in parts)
    return any(re.fullmatch(pattern, _joined(*namespace, node)) for node in nodes)


def _meant(name: str, names: list[str]) -> str | None:
    spellings = {each.casefold(): each for each in names}
    close = difflib.get_close_matches(name.casefold(), spellings, 1, TYPO_LIKENESS)
    return spellings[close[0]] if close else None


def _joined(*parts: str) -> str:
    return ''.join(f'/{part}' for part in parts)
