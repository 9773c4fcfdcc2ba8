"""`oisvm-place label`, in a browser."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from oisvm_place.cli.models import open_store
from oisvm_place.recordings.recording import open_recording

expect = pytest.importorskip('playwright.sync_api').expect

ROSBAGS = Path(__file__).parents[3] / 'rosbags'
STRONGEST_CHANNEL = """image => {
    const pen = new OffscreenCanvas(1, 1).getContext('2d');
    return image.decode().then(() => {
        pen.drawImage(image, 0, 0, 1, 1);
        const rgb = [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
        return 'rgb'[rgb.indexOf(Math.max(...rgb))];
    });
}"""


def button(page, name):
    return page.get_by_role('button', name=name, exact=True)


def rows(page, name):
    return page.get_by_role('list', name=name, include_hidden=True).locator('li')


def teach(page):
    """Returns the reply, which the page shows for a few seconds only."""
    with page.expect_response('**/teach') as reply:
        button(page, 'Save and teach').press('Enter')
    assert reply.value.ok, reply.value.text()
    return reply.value.json()['message']


def labels_of(items):
    return [item.label for item in items]


def lessons_in(model):
    with open_store(model) as store:
        return [(lesson.label, lesson.samples) for lesson in store.contents.lessons.values()]


def test_a_folder_is_named_by_keyboard_taught_and_then_corrected(visit, label, walk, tmp_path):
    page = visit(label(walk, '--no-browser').link, 'desktop')
    stretches = rows(page, 'Stretches')
    expect(stretches).to_have_text(
        ['No name0:00.0 to 0:04.0', 'No name0:04.0 to 0:08.0', 'No name0:08.0 to 0:11.8']
    )
    for name, start in ('<b>', '0:00.0'), ('küche', '0:04.0'), ('=hall', '0:08.0'):
        expect(page.get_by_role('heading', name='which room is this?')).to_contain_text(
            f'{start} to'
        )
        page.get_by_label('New name').press_sequentially(f'{name}\n')
    expect(stretches).to_contain_text(['<b>', 'küche', '=hall'])
    assert page.locator('b').count() == 0

    assert teach(page).endswith('Taught rooms.oisvm 60 frames in 3 lessons.')
    assert (
        labels_of(open_recording(walk).frames()) == ['<b>'] * 20 + ['küche'] * 20 + ['=hall'] * 20
    )
    expect(page.get_by_text('Here the model says =hall.')).to_be_visible()

    stretches.nth(1).get_by_role('button').press('Enter')
    page.get_by_label('New name').press_sequentially('Office\n')
    expect(rows(page, 'Disagreements')).to_contain_text(['küche, not Office'])
    assert 'in place of those' in teach(page)
    assert lessons_in(tmp_path / 'rooms.oisvm') == [('<b>', 20), ('Office', 20), ('=hall', 20)]


def test_a_phone_scrubs_and_cuts_and_no_labels_are_lost(visit, label, walk, tmp_path):
    typed = 'start;end;label;note\n0:00;0:07,9;hall;by hand\n'
    (walk / 'labels.csv').write_text(typed)
    desk = label(walk, '--no-browser')
    page = visit(desk.link, 'phone')
    stretches, slider = rows(page, 'Stretches'), page.get_by_role('slider')
    expect(stretches).to_contain_text(['hall', 'No name'])
    assert page.evaluate('document.documentElement.scrollWidth') == 390

    slider.fill('3.8')
    assert page.get_by_alt_text('The picture at 0:03.8').evaluate(STRONGEST_CHANNEL) == 'r'
    slider.press('ArrowRight')
    assert page.get_by_alt_text('The picture at 0:04.0').evaluate(STRONGEST_CHANNEL) == 'g'
    button(page, 'Cut here').tap()
    expect(stretches).to_have_count(3)
    button(page, 'Join to the previous').tap()
    expect(stretches).to_have_count(2)
    button(page, 'Undo').tap()
    expect(stretches).to_have_count(3)
    page.get_by_label('New name').press_sequentially('lab\n')
    expect(stretches).to_contain_text(['hall', 'lab', 'No name'])
    slider.fill('3')
    button(page, 'Move the nearest cut here').tap()
    expect(stretches.first).to_have_text('hall0:00.0 to 0:03.0')
    assert (walk / 'labels.csv').read_text() == typed

    button(page, 'Save').tap()
    expect(page.get_by_text('Saved', exact=True)).to_be_visible()
    assert (walk / 'labels.before-1.csv').read_text() == typed
    assert labels_of(open_recording(walk).frames()) == ['hall'] * 15 + ['lab'] * 25 + [None] * 20

    stretches.last.get_by_role('button').tap()
    button(page, 'hall').tap()
    expect(stretches.last).to_contain_text('hall')
    page.reload()
    expect(page.get_by_text('Not saved yet')).to_be_visible()
    assert 'walk.unsaved-1.csv' in desk.end()
    expect(page.get_by_text('The connection is lost')).to_be_visible()
    (tmp_path / 'walk.unsaved-1.csv').replace(walk / 'labels.csv')
    assert labels_of(open_recording(walk).frames()) == ['hall'] * 15 + ['lab'] * 25 + ['hall'] * 20


def test_a_finding_is_named_on_the_wall_and_taught(visit, label, tmp_path):
    bag = shutil.copytree(ROSBAGS / 'pipe_test', tmp_path / 'drive')
    truth = labels_of(open_recording(bag).sweeps())
    (bag / 'labels.csv').unlink()
    page = visit(label(bag, '--no-browser').link, 'desktop')
    page.get_by_role('button', name='Finding 1, unclassified').click()
    page.get_by_role('dialog').get_by_role('textbox').press_sequentially('<b>\n')
    expect(rows(page, 'Findings').first).to_contain_text('1. <b>')
    teach(page)
    expect(rows(page, 'Findings').first).to_contain_text('the model says <b>')

    pairs = Counter(zip(labels_of(open_recording(bag).sweeps()), truth))
    first_defect = next(name for name in truth if name != 'healthy')
    assert max((n, true) for (ours, true), n in pairs.items() if ours == '<b>')[1] == first_defect
    assert pairs['healthy', 'healthy'] > truth.count('healthy') / 2
    assert {name for name, _ in lessons_in(tmp_path / 'pipes.oisvm')} == {'healthy', '<b>'}

    button(page, 'Relabel finding 1').click()
    page.get_by_role('dialog').get_by_role('button', name='healthy').click()
    expect(rows(page, 'Disagreements')).to_have_text(['It calls finding 1 <b>, not healthy.'])
