// The page of a robot that learns rooms.

import { on, viewer } from '../connection.js';
import { nameField } from '../dialogs.js';
import { button, html, percent, showList, showPicture, swatch, write } from '../dom.js';
import { act, say, start } from '../shell.js';
import { lessonsScreen } from './lessons.js';
import { mapScreen } from './map.js';
import { failureBanner, followView, model, teach, undoButton } from './teaching.js';

const HINTS = {
  correct: 'Wrong or unknown? Tap the right room.',
  tour: 'Tap each room as the robot enters it.',
};
const FIRST_HINTS = {
  correct: 'Type the name of the room that the robot is in.',
  tour: 'Type the name of the room that the robot is in, and drive around it.',
};

const map = mapScreen();
let picture = html('img', { alt: "The robot's view", hidden: true });
const noPicture = html('p');
const room = html('strong', { dir: 'auto' });
const confidence = html('span', { class: 'faint' });
const rooms = html('div', { class: 'names', role: 'group', 'aria-label': 'Rooms' });
const hint = html('p', { class: 'faint' });
const guesses = html('div', { class: 'row' });
const question = html('section', { class: 'banner stack', hidden: true, 'aria-label': 'Question' },
  html('p', { role: 'status' }, html('strong', {}, 'Where am I? '), 'I am not sure.'),
  guesses);
const touring = html('strong', { class: 'grow', role: 'status' });
const tour = html('div', { class: 'banner row', hidden: true },
  touring, button('Stop tour', () => act('stop_tour'), { class: 'primary' }));
const option = (value, text) => html('label', {},
  html('input', { type: 'radio', name: 'mode', value, checked: value === 'correct' }), text);
const modes = html('fieldset', { class: 'choice', role: 'radiogroup', 'aria-label': 'A tap means', onchange: showMode },
  option('correct', 'Teach now'), option('tour', 'Start a tour'));
const newName = nameField('New room');
const add = html('button', { class: 'primary' });
const form = html('form', { class: 'row end', onsubmit: addRoom }, newName, add);

let guiding = false; // This page began the tour.

/** During a tour, a tap on another room moves the tour on. */
const mode = () => (tour.hidden ? modes.querySelector(':checked').value : 'tour');

function showMode() {
  modes.disabled = !tour.hidden;
  write(hint, (model.labels.length ? HINTS : FIRST_HINTS)[mode()]);
  write(add, mode() === 'tour' ? 'Start' : 'Teach');
}

function correct(label, view = onScreen()) {
  if (view) return teach('correct', { label, ...view.moment }, `correct ${label}`);
  return say('There is no live picture, so there is nothing to teach.', { failed: true });
}

function choose(label) {
  guiding = mode() === 'tour';
  return guiding ? act('start_tour', { label, viewer: viewer() }) : correct(label);
}

async function addRoom(event) {
  event.preventDefault();
  const input = newName.querySelector('input');
  const label = input.value;
  if ((await choose(label)) && input.value === label) input.value = '';
}

function markRoom(label) {
  for (const each of rooms.children) each.setAttribute('aria-current', each.textContent === label);
}

/** The picture is decoded first, so that it and its answer appear together. */
async function show(view, blob) {
  const next = picture.cloneNode();
  next.removeAttribute('src');
  showPicture(next, blob);
  next.hidden = !(await next.decode().then(() => true, () => false));
  return () => {
    showPicture(picture, null);
    picture.replaceWith((picture = next));
    picture.dataset.stamp = view.moment.stamp;
    write(noPicture, 'The camera node sends no pictures.');
    noPicture.hidden = !picture.hidden;
    write(room, view.label || 'Unknown place');
    write(confidence, view.label && `${percent(view.confidence)} sure`);
    markRoom(view.label);
    question.hidden = !(view.unsure && view.guesses.length && tour.hidden);
    // While it asks, the buttons keep their places.
    if (question.hidden) guesses.replaceChildren();
    else if (!guesses.children.length) guesses.append(...view.guesses.map((each) => button(each, () => correct(each))));
    map.showRobot(view.pose && { ...view.pose, lost: view.lost });
  };
}

function hide(why) {
  showPicture(picture, null);
  [picture.hidden, noPicture.hidden, question.hidden] = [true, false, true];
  write(noPicture, why);
  write(room, 'No live picture');
  write(confidence, '');
  markRoom('');
  map.showRobot(null);
}

const onScreen = followView('Nothing arrives from the camera.', show, hide);

on('model', ({ labels }) => {
  showList(rooms, labels.map(({ label, color }) => ({ label, color })), ({ label, color }) =>
    button([swatch(color), label], () => choose(label)));
  guesses.replaceChildren();
  question.hidden = true;
  showMode();
});
on('status', (status) => {
  if (!tour.hidden && !status.tour) modes.querySelector('input').checked = true;
  tour.hidden = !status.tour;
  write(touring, status.tour ? `Tour: all I see is ${status.tour}` : '');
  showMode();
});
on('connection', ({ state }) => {
  if (state !== 'lost') return;
  if (guiding && !tour.hidden) say('The tour ended, since this page was hidden or offline.', { stays: true });
  [guiding, tour.hidden] = [false, true];
});

// The question lies over the picture, so that no button moves under a finger when it appears.
const live = html('div', { class: 'columns' },
  html('section', { class: 'stack live pinned', 'aria-label': 'Live' },
    html('div', { class: 'overlaid' }, html('div', { class: 'screen' }, picture, noPicture), question, tour),
    html('p', { class: 'answer' }, html('span', { 'aria-live': 'polite' }, room), confidence)),
  html('section', { class: 'card', 'aria-label': 'Teach' }, modes, hint, rooms, form, undoButton()));
showMode();
start('Rooms', { Teach: live, Map: map.screen, Lessons: lessonsScreen('Rooms', 'frame') }, [failureBanner()]);
