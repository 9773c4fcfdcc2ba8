import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.image import imread

from oisvm_place import fonts
from oisvm_place.experiments.timeline import Timeline
from oisvm_place.rooms.room import Room


@pytest.fixture
def installed(monkeypatch):
    """The list of the system's font files, which is empty at first."""
    files = []
    monkeypatch.setattr(font_manager, 'findSystemFonts', lambda: files)
    caches = [each for each in vars(fonts).values() if hasattr(each, 'cache_clear')]
    for cached in caches:
        cached.cache_clear()
    yield files
    for cached in caches:
        cached.cache_clear()


def font_of_squares(path, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in (0, 900), (900, 900), (900, 0):
        pen.lineTo(corner)
    pen.closePath()
    builder, square, names = FontBuilder(1000), pen.glyph(), ['.notdef', 'square']
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), 'square'))
    builder.setupGlyf(dict.fromkeys(names, square))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({'familyName': 'Squares', 'styleName': 'Regular'})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def ink(path, label):
    timeline = Timeline(path, 'tour')
    timeline.add(1, Room(label, 1), None)
    with warnings.catch_warnings():
        warnings.simplefilter('error', UserWarning)
        timeline.save()
    return (imread(path)[..., :3].max(2) < 0.1).sum()


def test_a_name_is_drawn_by_the_installed_font_that_has_it(installed, tmp_path, caplog):
    installed.append(font_of_squares(tmp_path / 'squares.ttf', '厨房'))
    # A square is 0.9 of 10 points at 120 dots an inch: 15 pixels wide.
    assert ink(tmp_path / 'a.png', '厨房' * 3) - ink(tmp_path / 'b.png', '厨房') > 4 * 13**2
    assert not caplog.messages


def test_without_a_font_names_stay_apart_and_one_warning_says_what_to_install(
    installed, tmp_path, caplog
):
    assert ink(tmp_path / 'a.png', '厨房 ห้องครัว रसोई' * 9)
    assert fonts.drawable('küche кухня 厨房') == 'küche кухня [53A8][623F]'
    assert len(caplog.messages) == 1 and 'fonts-noto-cjk' in caplog.text
