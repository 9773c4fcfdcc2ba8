"""A report as one HTML file that needs nothing beside it."""

import base64
import io
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from oisvm_place.files import write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330; max-width: 70em; margin: 2em auto;
       padding: 0 1em; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d5dae2; }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums; }
th, td { padding: .3em .8em; border-bottom: 1px solid #d5dae2; text-align: left; }
th { background: #eef1f5; }
figure { display: inline-block; margin: .6em 1em .6em 0; max-width: 100%; vertical-align: top;
         break-inside: avoid; }
figcaption { color: #566070; font-size: 13px; width: 0; min-width: 100%; }
img { max-width: 100%; }
"""


class Page:
    """Parts follow one another in the order of the calls. Whatever is given stays text."""

    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            _tag('title', title),
            f'<style>{STYLE}</style>',
            _tag('h1', title),
        ]

    def heading(self, text: str) -> None:
        self._parts.append(_tag('h2', text))

    def text(self, text: str) -> None:
        self._parts.append(_tag('p', text))

    def table(self, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
        lines = [_row('th', header), *(_row('td', row) for row in rows)]
        self._parts += ['<table>', *lines, '</table>']

    def figure(self, figure: 'Figure', caption: str = '') -> None:
        picture = io.BytesIO()
        figure.savefig(picture, format='png')
        self.picture(picture.getvalue(), caption)

    def picture(self, png: bytes, caption: str = '') -> None:
        source = f'data:image/png;base64,{base64.b64encode(png).decode()}'
        image = f'<img src="{source}" alt="{escape(caption)}">'
        self._parts.append(f'<figure>{image}{_tag("figcaption", caption)}</figure>')

    def save(self, path: str | Path) -> None:
        write_whole(path, '\n'.join([*self._parts, '</html>\n']))


def _tag(name: str, content: object) -> str:
    return f'<{name}>{escape(str(content))}</{name}>'


def _row(cell: str, contents: Iterable[object]) -> str:
    return f'<tr>{"".join(_tag(cell, content) for content in contents)}</tr>'
