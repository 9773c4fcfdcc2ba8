// What the pages of rooms and of pipes share: the live view, undo, and the trainer's failures.

import { on } from '../connection.js';
import { button, html, showList, write } from '../dom.js';
import { act, say } from '../shell.js';

export const model = { labels: [] };
on('model', (values) => Object.assign(model, values));

export const knownLabels = () => model.labels.map((each) => each.label);

/**
 * Call `show(view, picture)` with each live view, and `hide(why)` whenever there is none: the
 * sensor is silent, or the link is slow or lost. Return a function that gives the view on screen.
 */
export function followView(silence, show, hide) {
  let view = null;
  let [turn, patience, hanging] = [0, 0, 0];
  let last = null; // It comes back if the link was only slow.

  async function enter(values, picture) {
    const mine = ++turn;
    const draw = await show(values, picture);
    if (mine !== turn) return;
    draw();
    view = values;
  }

  function leave(why) {
    turn++;
    view = null;
    hide(why);
  }

  on('view', (values, picture) => {
    last = values.silent ? () => leave(silence) : () => enter(values, picture);
    return last();
  });
  on('connection', ({ state }) => {
    if (state === 'lost' || state === 'refused') last = null;
    if (state !== 'live') leave(state === 'late' ? 'The connection is slow.' : 'No connection.');
    else if (!last) leave('Waiting for the robot…');
  });
  on('hello', ({ timeout }) => (patience = 1000 * timeout));
  on('status', () => {
    clearTimeout(hanging);
    hanging = setTimeout(() => view && leave('The robot does not answer.'), patience);
    return !view && last?.();
  });
  leave('Connecting…');
  return () => view;
}

/** Teach, and offer to undo that, or to mend a lesson that it contradicts. */
export async function teach(name, fields, kind) {
  const result = await act(name, fields, kind);
  if (!result) return null;
  const { message, conflict, lesson: { uid, label } } = result;
  const mend = () => act('relabel', { uid: conflict.uid, label });
  const offers = [
    conflict && button(`Make all of lesson ${conflict.id} ${label}`, mend, { class: 'primary' }),
    conflict && button(`Leave the rest ${conflict.label}`, () => say('')),
    button('Undo', () => act('undo', { uid }, 'undo')),
  ];
  say(message, { offers, stays: Boolean(conflict) });
  return result;
}

export function undoButton() {
  const row = html('div', { class: 'row' });
  on('model', ({ latest }) => {
    showList(row, latest.map(({ uid, id, label }) => ({ uid, id, label })), ({ uid, id, label }) =>
      button(`Undo lesson ${id}: ${label}`, () => act('undo', { uid }, 'undo')));
  });
  return row;
}

export function failureBanner() {
  const banner = html('p', { class: 'banner trouble', role: 'alert' });
  on('status', ({ failure }) => write(banner, failure));
  return banner;
}
