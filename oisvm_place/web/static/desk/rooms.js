// The page that names the stretches of a camera's recording.

import { on, urlOf } from '../connection.js';
import { nameField } from '../dialogs.js';
import { button, counted, html, showList, swatch, write } from '../dom.js';
import { allow, clock, edit, startDesk, tool } from './desk.js';
import { scrubber } from './scrubber.js';

const CLEARANCE = 1e-4; // Seconds between two stretches, so that no frame is in both.

const timeline = scrubber(showMoment);
const title = html('h2');
const answer = html('p', { class: 'faint' });
const names = html('div', { class: 'names', role: 'group', 'aria-label': 'Names' });
const stretches = html('ul', { class: 'list scrolled', 'aria-label': 'Stretches' });
const count = html('h2');
const differing = html('ul', { class: 'list scrolled', 'aria-label': 'Disagreements' });
const agreement = html('p', { class: 'faint' });
let desk = null;

const times = ({ start, end }) => [start, end].map((stamp) => clock(stamp - desk.span[0])).join(' to ');
const middle = ({ start, end }) => (start + end) / 2;
const put = (start, end, label) => edit('name', { start, end, label: label || null });

/** The stretch on the screen and its neighbors. Between two frames, the later one is shown. */
function around() {
  const found = desk.stretches.findIndex(({ end }) => end >= timeline.at() - CLEARANCE / 2);
  const index = found < 0 ? desk.stretches.length - 1 : found;
  const [before, here, after] = [-1, 0, 1].map((step) => desk.stretches[index + step]);
  return { before, here, after, index };
}

/** Naming a new stretch leads on to the next that has no name. */
async function name(label) {
  const { here, index } = around();
  const at = timeline.at();
  const next = desk.stretches.slice(index + 1).find((each) => !each.label);
  const done = await put(here.start, here.end, label);
  if (done && next && !here.label && timeline.at() === at) timeline.go(middle(next));
  return done;
}

async function nameAnew(event) {
  event.preventDefault();
  const { label } = event.target.elements;
  const typed = label.value;
  label.value = '';
  if (!(await name(typed))) label.value ||= typed;
}

const cut = tool('Cut here', () => put(timeline.at(), around().here.end, around().here.label));
const unname = tool('Remove the name', () => name(null));
const join = tool('Join to the previous', () => {
  const { before, here } = around();
  put(before.start, here.end, before.label || here.label);
});
const move = tool('Move the nearest cut here', () => {
  const { before, here, after } = around();
  const at = timeline.at();
  if (before && (!after || at < middle(here))) put(before.start, at - CLEARANCE, before.label);
  else put(at, after.end, after.label);
});

function showMoment() {
  const { before, here, after, index } = around();
  const at = timeline.at();
  const inside = at > here.start + CLEARANCE && at <= here.end;
  const said = desk.answers?.find(({ start, end }) => start - desk.period < at && at <= end + desk.period);
  write(title, `${times(here)}: ${here.label || 'which room is this?'}`);
  write(answer, desk.answers ? `Here the model ${said ? `says ${said.label}` : 'does not know'}.` : '');
  answer.hidden = !desk.answers;
  desk.names.forEach(({ label }, n) => names.children[n].setAttribute('aria-current', label === here.label));
  [...stretches.children].forEach((row, n) => row.firstChild.setAttribute('aria-current', n === index));
  const row = stretches.children[index];
  const top = row.offsetTop;
  stretches.scrollTop = Math.min(top, Math.max(stretches.scrollTop, top + row.offsetHeight - stretches.clientHeight));
  allow(cut, inside);
  allow(move, inside && (before || after));
  allow(join, before);
  allow(unname, here.label);
}

const rowOf = (stretch, text) =>
  html('li', {}, button([
    html('img', { alt: '', loading: 'lazy', src: urlOf('picture', { stamp: middle(stretch), small: true }) }),
    html('span', {}, text, html('small', {}, times(stretch))),
  ], () => timeline.go(middle(stretch)), { class: 'quiet stretch' }));

on('desk', (values) => {
  desk = values;
  const bdi = (text) => html('bdi', {}, text);
  showList(names, desk.names, ({ label, color }) => button([swatch(color), bdi(label)], () => name(label)));
  showList(stretches, desk.stretches, (each) =>
    rowOf(each, each.label ? [swatch(each.color), bdi(each.label)] : html('em', {}, 'No name')));
  showList(differing, desk.disagreements, (each) => rowOf(each, [bdi(each.label), ', not ', bdi(each.ours)]));
  const unnamed = desk.stretches.filter(({ label }) => !label).length;
  write(count, `Stretches: ${unnamed ? `${unnamed} of ${desk.stretches.length} to name` : 'all named'}`);
  const places = desk.disagreements.length;
  if (!desk.has_model) write(agreement, 'There is no model yet. Teach makes one.');
  else if (!desk.answers) write(agreement, 'It has not answered yet.');
  else if (!desk.answers.length) write(agreement, 'It knows no part of this recording.');
  else write(agreement, places ? `It names another room in ${counted(places, 'place')}.` : 'Nowhere.');
  timeline.show(desk);
});

startDesk('Label', html('div', { class: 'columns' },
  timeline.element,
  html('div', { class: 'stack' },
    html('section', { class: 'card', 'aria-label': 'This stretch' },
      title, answer, names,
      html('form', { class: 'row end', onsubmit: nameAnew }, nameField('New name'), html('button', {}, 'Name it')),
      html('div', { class: 'edits' }, cut, move, join, unname)),
    html('section', { class: 'card' }, count, stretches),
    html('section', { class: 'card' }, html('h2', {}, 'Where the model disagrees'), agreement, differing))));
