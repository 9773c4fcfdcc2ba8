// The screen of lessons and labels.

import { get, on } from '../connection.js';
import { askName, confirmed } from '../dialogs.js';
import { button, counted, html, percent, showList, swatch, write } from '../dom.js';
import { act } from '../shell.js';
import { knownLabels } from './teaching.js';

const AT_ONCE = 10;
const DOUBTFUL = 0.3;

const when = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });

/** A label whose samples were all overruled is left only in its lessons. */
async function relabel({ uid, id, label: old }, lessons) {
  const labels = new Set([...knownLabels(), ...lessons.map((each) => each.label)]);
  const others = [...labels].filter((each) => each !== old);
  const label = await askName(`Lesson ${id} is not ${old}, but…`, 'Relabel', others);
  if (label !== null) act('relabel', { uid, label });
}

async function remove({ uid, id, label }) {
  const text = `What it taught about ${label} is erased for good.`;
  if (await confirmed(`Remove lesson ${id}?`, text, 'Remove')) act('undo', { uid });
}

async function rename(old) {
  const note = 'A name that is in use merges the two.';
  const name = await askName(`Rename ${old}`, 'Rename', [], { value: old, note });
  if (name !== null) act('rename', { old, new: name });
}

async function forget(label) {
  const text = 'All of its lessons are erased for good.';
  if (await confirmed(`Forget ${label}?`, text, 'Forget')) act('forget', { label });
}

const title = ({ color, label }) => [swatch(color), html('strong', {}, html('bdi', {}, label))];

export function lessonsScreen(labelsTitle, noun) {
  const lessonRow = (lesson) => html('li', {},
    html('div', { class: 'grow' }, title(lesson),
      lesson.doubt > 0 && html('span', { class: lesson.doubt >= DOUBTFUL ? 'doubt high' : 'doubt' }, `${percent(lesson.doubt)} doubt`),
      html('small', {}, `Lesson ${lesson.id} · ${counted(lesson.samples, noun)}`),
      html('small', {}, when(lesson.taught_at), lesson.by_robot && ' · by the robot')),
    button('Relabel', () => relabel(lesson, lessons), { 'aria-label': `Relabel lesson ${lesson.id}` }),
    button('Remove', () => remove(lesson), { 'aria-label': `Remove lesson ${lesson.id}`, class: 'danger' }));
  const labelRow = (each) => html('li', {},
    html('div', { class: 'grow' }, title(each), html('small', {}, counted(each.samples, noun))),
    button('Rename', () => rename(each.label), { 'aria-label': `Rename ${each.label}` }),
    button('Forget', () => forget(each.label), { 'aria-label': `Forget ${each.label}`, class: 'danger' }));

  const lessonList = html('ul', { class: 'list', 'aria-label': 'Lessons' });
  const labelList = html('ul', { class: 'list', 'aria-label': labelsTitle });
  const note = html('p', { class: 'faint' }, 'Comparing the lessons…');
  const noLabels = html('p', { class: 'faint' }, 'None yet.');
  const more = button('Show more', () => draw((shown *= 3)), { hidden: true });
  const screen = html('div', { class: 'columns' },
    html('section', { class: 'card' }, html('h2', {}, 'Lessons'), note, lessonList, more),
    html('section', { class: 'card' }, html('h2', {}, labelsTitle), noLabels, labelList,
      button('Back up on the robot', () => act('backup'))));
  let lessons = [];
  let shown = AT_ONCE;
  let outdated = false;
  let loading = false;

  function draw() {
    showList(lessonList, lessons.slice(0, shown), lessonRow);
    more.hidden = lessons.length <= shown;
  }

  /** Comparing lessons costs the robot time, so it is asked for only while they are seen. */
  async function load() {
    if (screen.hidden || loading || !outdated) return;
    [loading, outdated] = [true, false];
    try {
      if (!lessons.length) draw((lessons = await get('lessons'))); // Comparing them can take long.
      draw((lessons = await get('compared_lessons')));
      write(note, lessons.length
        ? 'The most doubtful come first: they look like lessons with another name.'
        : 'Nothing has been taught yet.');
    } catch (error) {
      write(note, `The lessons could not be listed. ${error.message}`);
    }
    loading = false;
    load();
  }

  on('model', ({ labels }) => {
    showList(labelList, labels, labelRow);
    noLabels.hidden = labels.length > 0;
    outdated = true;
    load();
  });
  screen.addEventListener('shown', load);
  return screen;
}
