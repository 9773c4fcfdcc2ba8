"""A picture of the rooms that a recording passes through."""

import math
from pathlib import Path

from oisvm_place.colors import color_of
from oisvm_place.errors import InputError
from oisvm_place.files import written_whole
from oisvm_place.rooms.room import Room

FORMATS = ('.png', '.svg', '.pdf')
MOST_MOMENTS = 4000  # Twice the picture's width, so a longer recording needs no more memory.


class Timeline:
    """Collects answers one by one, keeping an even selection of them."""

    def __init__(self, path: Path, title: str) -> None:
        if path.suffix.lower() not in FORMATS:
            raise InputError(f'The timeline {path} must end in one of {", ".join(FORMATS)}.')
        if not path.absolute().parent.is_dir():
            raise InputError(f'There is no folder {path.parent} for the timeline.')
        self._path, self._title = path, title
        self._moments: list[tuple[float, str, float, str | None]] = []
        self._seen, self._every = 0, 1
        self._elapsed, self._stamp = 0.0, math.inf

    def add(self, stamp: float, room: Room, truth: str | None) -> None:
        self._elapsed += max(0.0, stamp - self._stamp)
        self._stamp = stamp
        if self._seen % self._every == 0:
            self._moments.append((self._elapsed, room.label, room.confidence, truth))
        self._seen += 1
        if len(self._moments) > MOST_MOMENTS:
            self._moments, self._every = self._moments[::2], 2 * self._every

    def save(self) -> None:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        from oisvm_place.fonts import drawable, font_families

        if not self._moments:
            raise InputError('The recording has no frames to draw.')
        times, answers, confidences, truths = zip(*self._moments)
        edges = [*times, times[-1] + (times[-1] / (len(times) - 1) if times[-1] else 1)]
        names = [name for name in dict.fromkeys(truths + answers) if name] + ['']
        families = font_families(''.join([self._title, *names]))
        with rc_context({'text.parse_math': False, 'font.family': families}):
            figure = Figure((11, 2.2 + 0.3 * len(names)), dpi=120, layout='constrained')
            lanes, below = figure.subplots(2, sharex=True, height_ratios=[0.3 * len(names), 1])
            for lane, name in enumerate(names):
                recorded, answered = (_spans(edges, row, name) for row in (truths, answers))
                lanes.broken_barh(recorded, (lane - 0.45, 0.9), color=color_of(name), alpha=0.22)
                lanes.broken_barh(answered, (lane - 0.25, 0.5), facecolor=color_of(name))
            lanes.set_yticks(
                range(len(names)), [_short(drawable(name)) or '(unknown)' for name in names]
            )
            lanes.set_ylim(len(names) - 0.5, -0.5)
            key = ' (solid: answered; pale: labeled)' if any(truths) else ''
            lanes.set_title(f'{drawable(self._title)}{key}', loc='left')
            below.stairs(confidences, edges, fill=True, color='0.55')
            below.set(xlabel='seconds', ylabel='confidence', xlim=(0, edges[-1]), ylim=(0, 1))
            with written_whole(self._path) as partial:
                figure.savefig(partial)


def _short(name: str) -> str:
    """A longer name would leave no room for the plot."""
    return name if len(name) <= 40 else f'{name[:39]}…'


def _spans(
    edges: list[float], labels: tuple[str | None, ...], name: str
) -> list[tuple[float, float]]:
    """Return the start and length of each stretch of `name`."""
    inside = [False, *(label == name for label in labels), False]
    turns = [edge for edge, before, after in zip(edges, inside, inside[1:]) if before != after]
    return [(start, end - start) for start, end in zip(turns[::2], turns[1::2])]
