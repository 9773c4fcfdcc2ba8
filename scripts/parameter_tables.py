"""Rewrites the parameter tables of docs/nodes.md from the settings. Run it with `make tables`."""

import re
from pathlib import Path

from oisvm_place.nodes.common import settings
from oisvm_place.nodes.common.parameters import allowed
from oisvm_place.nodes.pipes.settings import PipeParameters
from oisvm_place.nodes.rooms.settings import CameraParameters, LearnerParameters

MANUAL = Path(__file__).parent.parent / 'docs/nodes.md'
HEAD = '| Parameter | Default | Allowed | Live | Meaning |\n|---|---|---|---|---|\n'
KINDS = {
    'camera_node': CameraParameters,
    'learner_node': LearnerParameters,
    'pipe_node': PipeParameters,
    'player': settings.PlayerParameters,
    'teach': settings.ConsoleSettings,
}


def rows_of(kind: type[settings.Settings]) -> list[str]:
    rows = []
    for each in sorted(kind.declared(), key=lambda each: each.name.lower()):
        text = kind().as_text([each.name])[each.name]
        default = f'`{text.lower() if each.kind is bool else text}`' if text else ''
        cells = f'`{each.name}`', default, allowed(each), 'yes' * each.live, each.help
        rows.append(f'| {" | ".join(cells)} |\n')
    return rows


def tables() -> dict[str, list[str]]:
    """Return each section's rows. Those that both learning nodes have stand once."""
    rows = {node: rows_of(kind) for node, kind in KINDS.items()}
    shared = [row for row in rows['learner_node'] if row in rows['pipe_node']]
    for node in 'learner_node', 'pipe_node':
        rows[node] = [row for row in rows[node] if row not in shared]
    return rows | {'Parameters': shared}


def main() -> None:
    text = MANUAL.read_text()
    for section, rows in tables().items():
        before, heading, after = text.partition(f'\n## {section}\n')
        new = HEAD + ''.join(rows)
        old = re.search(r'\| Parameter \|.*\n(\|.*\n)+', after)
        assert old, f'{MANUAL} has no parameter table under {section}.'
        text = before + heading + after.replace(old[0], new, 1)
    MANUAL.write_text(text)


if __name__ == '__main__':
    main()
