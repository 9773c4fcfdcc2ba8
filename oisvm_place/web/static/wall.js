// A pipe's unrolled wall, with a button over each finding, and the list of findings.

import { button, fill, html, showList, showPicture, swatch, write } from './dom.js';

const PIXELS = { m: 36, s: 8 }; // For each unit of distance, at least.
const MOST_PIXELS = 30000;

/** `pick(finding)` is called for a finding that is tapped. */
export function unrolledWall(pick) {
  const picture = html('img', { alt: 'The wall, slit along its top and laid flat' });
  const marks = html('div', { class: 'marks' });
  const axis = html('div', { class: 'axis', 'aria-hidden': 'true' });
  const strip = html('div', { class: 'strip' }, marks, picture, axis);
  const scroller = html('div', { class: 'scroller', tabindex: 0, role: 'group', 'aria-label': 'Wall' }, strip);
  const clocks = html('div', { class: 'clocks' }, [12, 3, 6, 9, 12].map((hour) => html('span', {}, `${hour}:00`)));
  const drawing = html('div', { class: 'wall' }, clocks, scroller);
  const legend = html('small');
  let wall = {};
  let findings = [];

  function draw() {
    drawing.hidden = !wall.unit;
    write(legend, wall.unit
      ? `Red sticks into the pipe and blue is hollowed out. Full color is ${wall.full_mm} mm, and gray was not seen.`
      : 'The wall appears here as the robot drives.');
    if (!wall.unit) return;
    const length = wall.end - wall.start;
    const atEnd = scroller.scrollLeft + scroller.clientWidth >= scroller.scrollWidth - 40;
    strip.style.minWidth = `${Math.min(length * PIXELS[wall.unit], MOST_PIXELS)}px`;
    const left = (at) => `${(100 * (at - wall.start)) / length}%`;
    const least = (70 * length) / Math.max(strip.clientWidth, 200);
    const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least);
    const ticks = [];
    for (let n = Math.ceil(wall.start / step); n * step <= wall.end; n++) ticks.push(+(n * step).toFixed(3));
    fill(axis, ticks.map((at) => html('span', { style: `left: ${left(at)}` }, `${at} ${wall.unit}`)));
    const here = findings.filter((each) => each.unit === wall.unit);
    showList(marks, here, (each) =>
      button(each.id, () => pick(each), { 'aria-label': `Finding ${each.id}, ${each.label}` }));
    here.forEach((each, n) => (marks.children[n].style.left = left((each.start + each.end) / 2)));
    if (atEnd) scroller.scrollLeft = scroller.scrollWidth;
  }

  draw();
  return {
    element: html('div', { class: 'stack' }, drawing, legend),
    showWall(values, blob) {
      wall = values;
      showPicture(picture, blob);
      draw();
    },
    showFindings(list) {
      findings = list;
      draw();
    },
  };
}

export const findingRow = (finding, pick) =>
  html('li', {},
    html('div', { class: 'grow' },
      swatch(finding.color), html('strong', {}, `${finding.id}. `, html('bdi', {}, finding.label)),
      html('small', {}, finding.text)),
    button(finding.named ? 'Relabel' : 'Name', () => pick(finding), {
      class: finding.named ? '' : 'primary',
      'aria-label': `${finding.named ? 'Relabel' : 'Name'} finding ${finding.id}`,
    }));
