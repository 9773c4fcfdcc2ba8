"""A report as one HTML file that needs nothing beside it."""

import base64
import io
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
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
h3 { margin: 1.5em 0 .3em; }
h2, h3, .lead { break-after: avoid; }
tr, .facts, .together { break-inside: avoid; }
.facts th { background: none; color: #566070; font-weight: normal; vertical-align: top;
            white-space: nowrap; }
.notice { border-left: 4px solid #d55e00; background: #fdf3ec; padding: .4em .8em; margin: .5em 0;
          break-inside: avoid; }
.marked td { color: #a32e00; background: #fdf3ec; }
.short { white-space: nowrap; }
.row img { height: 13em; max-width: none; margin-right: .3em; }
@page { margin: 15mm;
        @bottom-right { content: counter(page) " / " counter(pages); font: 8pt sans-serif; } }
@media print {
  body { font-size: 9pt; margin: 0; padding: 0; max-width: none; print-color-adjust: exact; }
  th, td { padding: .2em .5em; }
  figcaption { font-size: 8pt; }
  .row img { height: 9.5em; }
}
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

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(_tag(f'h{level}', text))

    def text(self, text: str) -> None:
        self._parts.append(_tag('p', text))

    def lead(self, text: str) -> None:
        """Add text that is printed on the same sheet as what follows it."""
        self._parts.append(_tag('p', text, 'lead'))

    def notice(self, text: str) -> None:
        self._parts.append(_tag('p', text, 'notice'))

    def facts(self, facts: Iterable[tuple[str, object]]) -> None:
        lines = (f'<tr>{_tag("th", name)}{_tag("td", value)}</tr>' for name, value in facts)
        self._parts += ['<table class="facts">', *lines, '</table>']

    def table(
        self,
        header: Iterable[object],
        rows: Iterable[Iterable[object]],
        marked: Container[int] = (),
    ) -> None:
        """Add a table. The rows whose numbers are `marked` stand out."""
        lines = (_row('td', row, 'marked' * (number in marked)) for number, row in enumerate(rows))
        self._parts += ['<table>', f'<thead>{_row("th", header)}</thead>', *lines, '</table>']

    @contextmanager
    def together(self) -> Iterator[None]:
        """Print what the block adds on one sheet, if it fits."""
        self._parts.append('<div class="together">')
        yield
        self._parts.append('</div>')

    def figure(self, figure: 'Figure', caption: str = '') -> None:
        picture = io.BytesIO()
        figure.savefig(picture, format='png')
        self.picture(picture.getvalue(), caption)

    def drawing(self, svg: str) -> None:
        """Add an SVG element as it is, so it must hold none of a user's text."""
        self._parts.append(svg)

    def picture(self, png: bytes, caption: str = '') -> None:
        self._parts.append(f'<figure>{_image(png, caption)}{_tag("figcaption", caption)}</figure>')

    def picture_row(self, pictures: Iterable[bytes], caption: str) -> None:
        """Add PNGs or JPEGs side by side, at one height."""
        images = ''.join(_image(picture, caption) for picture in pictures)
        self._parts.append(f'<figure class="row">{images}{_tag("figcaption", caption)}</figure>')

    def html(self) -> str:
        return '\n'.join([*self._parts, '</html>\n'])

    def save(self, path: str | Path) -> None:
        write_whole(path, self.html())


def _tag(name: str, content: object, style: str = '') -> str:
    return f'<{name}{_class(style)}>{escape(str(content))}</{name}>'


def _class(style: str) -> str:
    return f' class="{style}"' if style else ''


def _row(cell: str, contents: Iterable[object], style: str = '') -> str:
    cells = (_tag(cell, each, 'short' * _is_quantity(str(each))) for each in contents)
    return f'<tr{_class(style)}>{"".join(cells)}</tr>'


def _is_quantity(text: str) -> bool:
    """Tell whether a cell is a few words with a number, which read badly on two lines."""
    return len(text) <= 22 and ' ' in text and any(map(str.isdigit, text))


def _image(picture: bytes, description: str) -> str:
    kind = 'png' if picture.startswith(b'\x89PNG') else 'jpeg'
    source = f'data:image/{kind};base64,{base64.b64encode(picture).decode()}'
    return f'<img src="{source}" alt="{escape(description)}">'
