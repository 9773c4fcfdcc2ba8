// The page that names the findings of a recorded drive.

import { on } from '../connection.js';
import { askName } from '../dialogs.js';
import { html, showList, write } from '../dom.js';
import { findingRow, unrolledWall } from '../wall.js';
import { clock, edit, startDesk } from './desk.js';

const wall = unrolledWall(nameFinding);
const drawing = html('section', { class: 'card', hidden: true }, html('h2', {}, 'Wall'), wall.element);
const findings = html('ul', { class: 'list', 'aria-label': 'Findings' });
const differing = html('ul', { class: 'list', 'aria-label': 'Disagreements' });
const [hint, agreement] = [html('p', { class: 'faint' }), html('p', { class: 'faint' })];
let desk = null;
let lastNamed = 0;

async function nameFinding({ id, text }) {
  const { inspection, names } = desk;
  const known = [...new Set([...names.map(({ label }) => label), 'healthy'])];
  const label = await askName(`What is finding ${id}?`, 'Name it', known, { note: text });
  if (label === null) return;
  lastNamed = id;
  edit('name', { inspection, finding: id, label });
}

on('wall', (values, picture) => {
  drawing.hidden = false;
  wall.showWall(values, picture);
});

on('desk', (values) => {
  desk = values;
  const shown = desk.findings.map((each) =>
    ({ ...each, text: each.answer ? `${each.text} · the model says ${each.answer}` : each.text }));
  showList(findings, shown, (each) => findingRow(each, nameFinding));
  wall.showFindings(shown);
  if (document.activeElement === document.body) { // The row that had the focus was replaced.
    findings.children[shown.findIndex(({ id }) => id === lastNamed)]?.querySelector('button').focus({ preventScroll: true });
  }
  const sentences = [
    ...shown.filter((each) => each.disagrees).map((each) => `It calls finding ${each.id} ${each.answer}, not ${each.label}.`),
    ...desk.missed.map((each) => `It finds no ${each.label} at ${clock(each.seconds)} into the drive.`),
  ];
  showList(differing, sentences, (text) => html('li', {}, text));
  if (!desk.inspection) write(hint, 'They appear once the drive has been inspected.');
  else if (!shown.length) write(hint, 'Nothing was found in this pipe.');
  else write(hint, 'Name a harmless one healthy. With the first name, the sound wall is labeled healthy too.');
  agreement.hidden = sentences.length > 0;
  if (!desk.has_model) write(agreement, 'There is no model yet. Teach makes one.');
  else write(agreement, desk.inspection ? 'Nowhere.' : 'It has not answered yet.');
});

startDesk('Label', html('div', { class: 'stack' },
  drawing,
  html('div', { class: 'columns' },
    html('section', { class: 'card' }, html('h2', {}, 'Findings'), hint, findings),
    html('section', { class: 'card' }, html('h2', {}, 'Where the model disagrees'), agreement, differing))));
