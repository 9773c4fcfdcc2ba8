// The screen of the map: the rooms' outlines, the robot, and goals.

import { on, viewer } from '../connection.js';
import { confirmed } from '../dialogs.js';
import { button, fill, html, showList, showPicture, svg, swatch, write } from '../dom.js';
import { act } from '../shell.js';

const LEAST_METERS = 4;

const degrees = (radians) => (radians * 180) / Math.PI;

const ringsOf = ({ type, coordinates }) => (type === 'Polygon' ? coordinates : coordinates.flat());

function cornersOf({ x, y, yaw, width, height }) {
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  const corners = [[0, 0], [width, 0], [0, height], [width, height]];
  return corners.map(([u, v]) => [x + u * cos - v * sin, y + u * sin + v * cos]);
}

async function goTo(label) {
  const text = 'The robot starts to drive at once. This page cannot stop it.';
  if (await confirmed(`Go to ${label}?`, text, 'Go there')) act('go_to', { label, viewer: viewer() });
}

export function mapScreen() {
  const floor = svg('image', { preserveAspectRatio: 'none' });
  const outlines = svg('g');
  const names = svg('g', { class: 'room-names' });
  const robot = svg('path', { class: 'robot', d: 'M1 0 L-.7 .7 L-.3 0 L-.7 -.7Z' });
  const upward = (...parts) => svg('g', { transform: 'scale(1 -1)' }, parts);
  const drawing = svg('svg', { class: 'map', role: 'img', 'aria-label': 'The map' },
    upward(floor, outlines), names, upward(robot));
  const note = html('p', { class: 'faint' });
  const list = html('ul', { class: 'list', 'aria-label': 'Rooms on the map' });
  const noRooms = html('p', { class: 'faint' }, 'A room appears here once it is taught with a pose in the map.');
  const screen = html('div', { class: 'columns' },
    html('section', { class: 'card' }, drawing, note),
    html('section', { class: 'card' }, html('h2', {}, 'Go there'), noRooms, list));
  let map = { rooms: [] };
  let extent = [];
  let corners = [];
  let pose = null;

  function place() {
    const here = pose && pose.frame === map.frame ? pose : null;
    const points = here ? [...extent, [Math.round(here.x), Math.round(here.y)]] : extent;
    drawing.toggleAttribute('hidden', !points.length);
    robot.toggleAttribute('hidden', !here);
    const doubt = here?.lost ? ' The camera disagrees, so it may be lost.' : '';
    write(note, here ? `The arrow is the robot.${doubt}` : 'The robot has no pose in the map at present.');
    if (!points.length || screen.hidden) return;
    const [[left, width], [top, height]] = [1, -1].map((sign, axis) => {
      const values = points.map((point) => sign * point[axis]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const size = Math.max(high - low + 2, LEAST_METERS);
      return [(low + high - size) / 2, size];
    });
    drawing.setAttribute('viewBox', `${left} ${top} ${width} ${height}`);
    const box = drawing.getBoundingClientRect();
    const pixel = Math.max(width / box.width, height / box.height);
    for (const name of names.children) {
      name.setAttribute('transform', `translate(${name.dataset.at}) scale(${pixel})`);
    }
    if (here) {
      const turned = `translate(${here.x} ${here.y}) rotate(${degrees(here.yaw)})`;
      robot.setAttribute('transform', `${turned} scale(${12 * pixel})`);
    }
  }

  function draw() {
    const points = [...corners, ...map.rooms.flatMap((room) => ringsOf(room.geometry).flat())];
    const bound = (pick) => [0, 1].map((axis) => points.map((point) => point[axis]).reduce((a, b) => pick(a, b)));
    extent = points.length ? [bound(Math.min), bound(Math.max)] : [];
    fill(outlines, map.rooms.map(({ geometry, properties: { name, fill: color } }) => {
      const d = ringsOf(geometry).map((ring) => `M${ring.join(' ')}Z`).join('');
      return svg('path', { class: 'outline', d, fill: color, stroke: color, onclick: () => goTo(name) });
    }));
    fill(names, map.rooms.map(({ properties: { name, goal: [x, y] } }) =>
      svg('text', { y: -14, 'data-at': `${x} ${-y}` }, name)));
    const rooms = map.rooms.map(({ properties: { name, fill: color } }) => ({ name, color }));
    showList(list, rooms, ({ name, color }) => html('li', {},
      html('strong', { class: 'grow' }, swatch(color), name),
      button('Go there', () => goTo(name), { 'aria-label': `Go to ${name}` })));
    noRooms.hidden = rooms.length > 0;
    place();
  }

  on('hello', () => {
    corners = [];
    showPicture(floor, null, 'href');
  });
  on('grid', (grid, picture) => {
    corners = cornersOf(grid);
    floor.setAttribute('width', grid.width);
    floor.setAttribute('height', grid.height);
    floor.setAttribute('transform', `translate(${grid.x} ${grid.y}) rotate(${degrees(grid.yaw)})`);
    showPicture(floor, picture, 'href');
    draw();
  });
  on('map', (values) => draw((map = values)));
  screen.addEventListener('shown', place);
  addEventListener('resize', place);
  return { screen, showRobot: (latest) => place((pose = latest)) };
}
