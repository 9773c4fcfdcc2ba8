"""Settings from a ROS parameter file, which may also serve other nodes."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from oisvm_place.errors import InputError

ROOM_NODES, PIPE_NODES = {'camera_node', 'learner_node'}, {'pipe_node'}
TYPO_LIKENESS = 0.85


def read_parameters(path: Path, names: list[str]) -> dict[str, Any]:
    """Return the file's values for `names`. Of the rest, only what looks misspelled is refused."""
    try:
        sections = list(_sections(yaml.safe_load(path.read_bytes())))
    except yaml.YAMLError as error:
        raise InputError(f'{path} is not YAML: {error}') from error
    foreign = PIPE_NODES if 'cues' in names else ROOM_NODES
    sections = [(node, section) for node, section in sections if node not in foreign]
    if not sections:
        raise InputError(f'{path} has no ros__parameters for this command.')
    values = {name: value for _, section in sections for name, value in section.items()}
    spellings = {name.casefold(): name for name in names}
    for name in values.keys() - names:
        if close := difflib.get_close_matches(str(name).casefold(), spellings, 1, TYPO_LIKENESS):
            raise InputError(f'{path} sets {name}. Did you mean {spellings[close[0]]}?')
    return {name: values[name] for name in names if name in values}


def _sections(tree: Any, node: str = '') -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(tree, dict):
        for key, child in tree.items():
            if key != 'ros__parameters':
                yield from _sections(child, str(key).rpartition('/')[2])
            elif isinstance(child, dict):
                yield node, child
