"""Fonts for users' text in pictures. Matplotlib's own font lacks most scripts of Asia."""

import logging
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_USUAL = 'DejaVu Sans'


def font_families(text: str) -> list[str]:
    """Return the installed families that together draw `text`, for Matplotlib to try in turn."""
    return list(dict.fromkeys([_USUAL, *filter(None, map(_family_with, text))]))


def drawable(text: str) -> str:
    """Return `text`, with its code in place of each character that no font has."""
    return ''.join(map(_drawable, text))


@cache
def _drawable(character: str) -> str:
    if _family_with(character):
        return character
    # Joiners and the selectors of an emoji's style have no shape of their own.
    if unicodedata.category(character) == 'Cf' or 'SELECTOR' in unicodedata.name(character, ''):
        return ''
    _advise_once()
    return f'[{ord(character):X}]'


@cache
def _advise_once() -> None:
    logging.getLogger(__name__).warning(
        'No installed font has the script of a name, so pictures show the codes of its '
        'characters. Install one, such as fonts-noto-core or fonts-noto-cjk.'
    )


@cache
def _family_with(character: str) -> str | None:
    for family in _families():
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        if font_manager.get_font(path).get_char_index(ord(character)):
            return family
    return None


def _families() -> Iterator[str]:
    yield _USUAL
    yield from _installed_families()


@cache
def _installed_families() -> list[str]:
    """Matplotlib's own list is from its first run, so it lacks a font that was installed since."""
    families = set()
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError):  # It cannot draw a font of bitmaps.
            font = font_manager.ttfFontProperty(FT2Font(path))
            if (font.style, font.weight) == ('normal', 400):
                font_manager.fontManager.addfont(path)
                families.add(font.name)
    return sorted(families, key=lambda family: ('Sans' not in family, family))
