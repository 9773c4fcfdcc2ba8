// What the pages for rooms and for a pipe share: undo, save, teach, and the work in progress.

import { on, post } from '../connection.js';
import { button, fill, html, percent, write } from '../dom.js';
import { act, say, start } from '../shell.js';

/** Change the labels, and resolve to whether that worked. The page itself shows the change. */
export async function edit(name, fields) {
  try {
    await post(name, fields);
    say('');
    return true;
  } catch (error) {
    say(error.message, { failed: true });
    return false;
  }
}

/** Seconds as 1:05.2, or 1:01:05.2. */
export function clock(seconds) {
  const text = new Date(100 * Math.round(10 * Math.max(seconds, 0))).toISOString().slice(11, 21);
  return text.replace(/^0(0:0?)?/, '');
}

/** A button that keeps the keyboard's focus when it has nothing to do, unlike a disabled one. */
export function tool(text, work, attributes) {
  const element = button(text, () => element.ariaDisabled === 'true' || work(), attributes);
  return element;
}

export const allow = (element, allowed) => element.setAttribute('aria-disabled', !allowed);

export function startDesk(title, screen) {
  const undo = tool('Undo', () => edit('undo'));
  const save = tool('Save', () => act('save'), { class: 'primary' });
  const teach = tool('Teach', () => act('teach'));
  const saved = html('strong');
  const files = html('small');
  const damage = html('p', { class: 'banner' });
  const failures = html('p', { class: 'banner trouble', role: 'alert' });
  const progress = html('span', { class: 'faint jobs' });
  const bar = html('div', { class: 'row toolbar' },
    html('div', { class: 'grow' }, saved, progress, files), undo, save, teach);

  on('desk', (desk) => {
    document.title = `${desk.unsaved ? '• ' : ''}${desk.recording}`;
    write(document.querySelector('h1'), desk.recording);
    write(saved, desk.unsaved ? 'Not saved yet' : desk.named ? 'Saved' : 'No labels yet');
    write(files, `Labels: ${desk.file} · Model: ${desk.model}${desk.has_model ? '' : ' (new)'}`);
    write(damage, desk.damage.join(' '));
    write(teach, desk.teaching ? 'Teaching…' : desk.unsaved ? 'Save and teach' : 'Teach');
    allow(undo, desk.can_undo);
    allow(save, desk.unsaved);
    allow(teach, desk.named && !desk.teaching);
  });
  on('jobs', (jobs) => {
    const all = Object.entries(jobs);
    fill(progress, all.map(([name, job]) => 'share' in job && ` · ${name}: ${percent(job.share)}`));
    write(failures, all.flatMap(([name, job]) => ('error' in job ? `${name} failed. ${job.error}` : [])).join(' '));
  });
  addEventListener('keydown', (event) => {
    const wanted = (event.ctrlKey || event.metaKey) && { s: save, z: undo }[event.key];
    if (!wanted || (wanted === undo && event.target.type === 'text')) return;
    event.preventDefault();
    wanted.click();
  });
  document.head.append(html('link', { rel: 'stylesheet', href: 'desk/desk.css' }));
  start(title, { Label: screen }, [bar, damage, failures]);
}
