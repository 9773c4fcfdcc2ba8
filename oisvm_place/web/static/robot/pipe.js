// The page of a robot that inspects a pipe.

import { on } from '../connection.js';
import { askName, confirmed, field } from '../dialogs.js';
import { button, html, percent, showList, svg, write } from '../dom.js';
import { act, say, start } from '../shell.js';
import { findingRow, unrolledWall } from '../wall.js';
import { lessonsScreen } from './lessons.js';
import { failureBanner, followView, knownLabels, teach, undoButton } from './teaching.js';

const AT_ONCE = 50;
const HEALTHY = 'healthy';

const sound = svg('path', { class: 'sound' });
const measured = svg('path', { class: 'measured' });
const hours = [[12, 0, -1], [3, 1, 0], [6, 0, 1], [9, -1, 0]];
const section = svg('svg', { viewBox: '-135 -135 270 270', class: 'section', role: 'img', 'aria-label': 'Cross-section' },
  sound, measured, hours.map(([hour, x, y]) => svg('text', { x: 122 * x, y: 122 * y }, String(hour))));
const noSection = html('p');
const answer = html('strong', { dir: 'auto' });
const confidence = html('span', { class: 'faint' });
const sizes = html('p', { class: 'faint sizes' });
const wall = unrolledWall(nameFinding);
const list = html('ul', { class: 'list', 'aria-label': 'Findings' });
const noFindings = html('p', { class: 'faint' }, 'None so far.');
const more = button('Show more', () => showFindings((shown += AT_ONCE)), { hidden: true });
let found = { drive: 0, findings: [] };
let shown = AT_ONCE;

/** Points are y to the left and z up, and 0, 0 where the wall was not seen. */
function pathOf(points, scale) {
  const around = [...points, points[0]];
  const seen = (point) => point && (point[0] || point[1]);
  return around
    .map((point, n) => (seen(point) ? `${seen(around[n - 1]) ? 'L' : 'M'}${-scale * point[0]} ${-scale * point[1]}` : ''))
    .join('');
}

function show(view) {
  return () => {
    const scale = 100 / Math.max(1, ...view.reference.flat().map(Math.abs));
    sound.setAttribute('d', pathOf(view.reference, scale));
    measured.setAttribute('d', pathOf(view.wall, scale));
    noSection.hidden = !view.unmeasured;
    write(noSection, view.unmeasured);
    write(answer, view.label);
    write(confidence, view.in_pipe ? `${percent(view.confidence)} sure` : '');
    const parts = [
      [view.distance, (x) => `At ${x.toFixed(2)} ${view.unit}`],
      [view.diameter, (x) => `${Math.round(1000 * x)} mm across`],
      [view.ovality, (x) => `${x.toFixed(1)}% oval`],
      [view.section_lost, (x) => `${x.toFixed(1)}% blocked`],
    ];
    write(sizes, parts.filter(([x]) => x !== null).map(([x, words]) => words(x)).join(' · '));
  };
}

function hide(why) {
  measured.removeAttribute('d');
  noSection.hidden = false;
  write(noSection, why);
  write(answer, 'No live scan');
  write(confidence, '');
  write(sizes, '');
}

const onScreen = followView('Nothing arrives from the scanner.', show, hide);

function callHealthy() {
  const view = onScreen();
  if (view) teach('healthy', view.moment, HEALTHY);
  else say('There is no live scan, so there is nothing to teach.', { failed: true });
}

async function nameFinding({ id, text }) {
  const { drive } = found;
  const known = [...new Set([...knownLabels(), HEALTHY])];
  const label = await askName(`What is finding ${id}?`, 'Teach', known, { note: text });
  if (label !== null) teach('name', { label, finding: id, drive });
}

function showFindings() {
  const { findings } = found;
  showList(list, findings.slice(-shown).reverse(), (each) => findingRow(each, nameFinding));
  noFindings.hidden = findings.length > 0;
  more.hidden = findings.length <= shown;
  wall.showFindings(findings);
}

function writeReport(event) {
  event.preventDefault();
  const details = Object.fromEntries(new FormData(event.target));
  act('report', { ...details, length: Number(details.length) }, 'report');
}

async function newDrive() {
  const { drive } = found;
  const text = 'The wall and the findings so far are dropped, so write their report first. The lessons stay.';
  if (await confirmed('Begin another pipe?', text, 'Begin')) act('new_drive', { drive });
}

const download = html('a', { class: 'button', href: 'report.zip' }, 'Download it with its tables');
const written = html('div', { class: 'row', hidden: true },
  html('a', { class: 'button', href: 'report.html', target: '_blank' }, 'Open the report'), download);

on('hello', () => wall.showWall({}, null));
on('wall', wall.showWall);
on('findings', (values) => showFindings((found = values)));
on('report', ({ name }) => {
  written.hidden = !name;
  download.download = `${name}.zip`;
});

const live = html('div', { class: 'columns even' },
  html('section', { class: 'stack live', 'aria-label': 'Live' },
    html('div', { class: 'screen' }, section, noSection),
    html('p', { class: 'answer' }, answer, confidence),
    sizes,
    html('div', { class: 'row' }, button('This stretch is healthy', callHealthy), undoButton())),
  html('div', { class: 'stack' },
    html('section', { class: 'card' }, html('h2', {}, 'Wall'), wall.element),
    html('section', { class: 'card' }, html('h2', {}, 'Findings'), noFindings, list, more)));
const report = html('div', { class: 'columns' },
  html('form', { class: 'card', onsubmit: writeReport },
    html('h2', {}, 'Report on the drive so far'),
    html('p', { class: 'faint' }, 'Every field may stay empty.'),
    html('div', { class: 'row' }, field('Pipe', { name: 'asset' }), field('Material', { name: 'material' })),
    html('div', { class: 'row' },
      field('From manhole', { name: 'start_manhole' }), field('To manhole', { name: 'end_manhole' })),
    field('True length in meters', { name: 'length', type: 'number', min: 0, step: 'any' }),
    html('button', { class: 'primary' }, 'Write the report'),
    written),
  html('section', { class: 'card' }, html('h2', {}, 'Next pipe'), button('Begin another pipe', newDrive)));
start('Pipe', { Inspect: live, Report: report, Lessons: lessonsScreen('Names', 'scan') }, [failureBanner()]);
