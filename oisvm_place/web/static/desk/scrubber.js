// The picture at one moment of a recording, and the timeline that picks the moment.

import { urlOf } from '../connection.js';
import { button, fill, html, showPicture, write } from '../dom.js';
import { clock } from './desk.js';

const ZOOM = 4;
const LEAST_SECONDS = 10; // Across the timeline.

/** `moved()` is called whenever the moment changes. */
export function scrubber(moved) {
  const picture = html('img', { alt: '' });
  const noPicture = html('p', {}, 'Opening…');
  const slider = html('input', { type: 'range', step: 'any', 'aria-label': 'Time', oninput: slide, onkeydown: press });
  const [ours, theirs] = [html('div', { class: 'lane' }), html('div', { class: 'lane thin' })];
  const marks = html('div', { class: 'lane marks-only' });
  const head = html('div', { class: 'head' });
  const lanes = html('div', { class: 'lanes', 'aria-hidden': 'true', onpointerdown: point, onpointermove: point },
    marks, ours, theirs, head);
  const [from, to, time, legend] = [html('small'), html('small'), html('strong'), html('small')];
  let desk = null;
  let at = 0;
  let shown = null;
  let loading = false;
  let left = 0;
  let width = 0;

  const share = (stamp) => (100 * (stamp - left)) / width;
  const within = (value, low, high) => Math.min(Math.max(value, low), high);

  /** Only one picture is asked for at a time, so that a drag leaves no queue behind. */
  async function load() {
    if (loading) return;
    loading = true;
    while (shown !== at) {
      const stamp = at;
      try {
        const response = await fetch(urlOf('picture', { stamp }));
        if (!response.ok) throw new Error(await response.text());
        showPicture(picture, await response.blob());
        picture.alt = `The picture at ${clock(stamp - desk.span[0])}`;
        noPicture.hidden = true;
      } catch (error) {
        noPicture.hidden = false;
        write(noPicture, `There is no picture here. ${error.message}`);
      }
      shown = stamp;
    }
    loading = false;
  }

  function draw() {
    const seen = (list) => list.filter(({ start, end }) => end >= left && start <= left + width);
    const box = ({ start, end }, attributes, text) => {
      const [first, last] = [start, end + desk.period].map((stamp) => within(share(stamp), 0, 100));
      return html('span', { ...attributes, style: `left: ${first}%; width: ${last - first}%; ${attributes.style ?? ''}` }, text);
    };
    const named = (each) => box(each, { class: each.label ? 'named' : 'unnamed', style: `--color: ${each.color}` }, each.label || '?');
    fill(ours, seen(desk.stretches).map(named));
    fill(theirs, seen(desk.answers ?? []).map(named), seen(desk.disagreements).map((each) => box(each, { class: 'differs' }, `≠ ${each.label}`)));
    fill(marks, desk.cuts.map((cut) => cut >= left && cut <= left + width && html('span', { style: `left: ${share(cut)}%` }, '▾')));
    theirs.hidden = !desk.answers;
    Object.assign(slider, { min: left - desk.span[0], max: left + width - desk.span[0] });
    write(from, clock(left - desk.span[0]));
    write(to, clock(left + width - desk.span[0]));
    write(legend, `▾ is a proposed cut.${desk.answers ? ' The lower row has the model’s answers.' : ''}`);
  }

  function look(seconds) {
    const [first, last] = desk.span;
    width = Math.min(Math.max(seconds, LEAST_SECONDS), last - first) || 1;
    left = Math.max(first, Math.min(at - width / 2, last - width));
    draw();
  }

  function go(stamp) {
    if (!desk) return;
    at = within(stamp, ...desk.span);
    if (at < left || at > left + width) look(width);
    slider.value = at - desk.span[0];
    slider.setAttribute('aria-valuetext', clock(at - desk.span[0]));
    head.style.left = `${share(at)}%`;
    write(time, clock(at - desk.span[0]));
    load();
    moved();
  }

  function slide() {
    go(desk.span[0] + slider.valueAsNumber);
  }

  function press(event) {
    const sign = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!sign) return;
    event.preventDefault();
    go(at + sign * (event.shiftKey ? 1 : desk.period));
  }

  function point(event) {
    const box = lanes.getBoundingClientRect();
    if (event.buttons === 1) go(left + width * within((event.clientX - box.left) / box.width, 0, 1));
  }

  function toCut(sign) {
    const cuts = [...desk.cuts, ...desk.stretches.map(({ start }) => start)];
    const ahead = cuts.map((cut) => sign * cut).filter((cut) => cut - sign * at > desk.period / 2);
    go(sign * Math.min(...ahead));
  }

  function zoom(factor) {
    look(width * factor);
    go(at);
  }

  const step = (text, name, work) => button(text, work, { 'aria-label': name, title: name });
  return {
    element: html('section', { class: 'stack live', 'aria-label': 'Recording' },
      html('div', { class: 'screen' }, picture, noPicture),
      html('div', { class: 'timeline' }, lanes, slider, html('div', { class: 'ends' }, from, time, to)),
      html('div', { class: 'row steps' },
        step('⇤', 'Previous cut', () => toCut(-1)),
        step('‹', 'Previous frame', () => go(at - desk.period)),
        step('›', 'Next frame', () => go(at + desk.period)),
        step('⇥', 'Next cut', () => toCut(1)),
        step('+', 'Zoom in', () => zoom(1 / ZOOM)),
        step('−', 'Zoom out', () => zoom(ZOOM))),
      legend),
    at: () => at,
    go,
    show(values) {
      desk = values;
      if (width) draw();
      else look(Infinity);
      go(at);
    },
  };
}
