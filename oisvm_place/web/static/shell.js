// What surrounds every screen: the tabs, the state of the connection, and the latest reply.

import { connect, on, post } from './connection.js';
import { button, fill, html, write } from './dom.js';

const DOUBLE_TAP_MS = 600;
const STATES = { live: '● Connected', late: '◐ Slow', lost: '○ Offline', refused: '○ Offline' };
const TROUBLES = {
  lost: 'The connection is lost. Reconnecting…',
  refused: 'This link no longer works. Open the one that was printed at the latest start.',
};

const reply = html('div', { class: 'reply', role: 'status' });
const busy = new Set();
reply.addEventListener('animationend', () => say(''));

/** Show a reply. One that failed, or that offers buttons, `stays` until it is closed. */
export function say(text, { failed = false, offers = [], stays = failed || offers.length > 0 } = {}) {
  reply.classList.toggle('failed', failed);
  reply.classList.toggle('passing', !stays);
  for (const animation of reply.getAnimations()) animation.currentTime = 0;
  fill(reply, text && [
    html('p', {}, failed && html('strong', {}, 'Not done. '), text),
    button('✕', () => say(''), { 'aria-label': 'Close the message', class: 'quiet' }),
    offers.length > 0 && html('div', { class: 'row' }, offers),
  ]);
}

/**
 * Run an action and show its `message`. Resolve to its result, or to null if it was refused.
 * Taps of one `kind` count as one while it runs, and when they follow each other at once.
 */
export async function act(name, fields = {}, kind = JSON.stringify([name, fields])) {
  if (busy.has(kind)) return null;
  busy.add(kind);
  const doubleTap = new Promise((resolve) => setTimeout(resolve, DOUBLE_TAP_MS));
  say('Working…', { stays: true });
  try {
    const result = await post(name, fields);
    say(result?.message ?? '');
    return result;
  } catch (error) {
    say(error.message, { failed: true });
    return null;
  } finally {
    doubleTap.then(() => busy.delete(kind));
  }
}

/**
 * Build the page and connect. `screens` has an element for each tab's name, which gets the event
 * 'shown' when it is opened. `banners` are seen above every screen.
 */
export function start(title, screens, banners = []) {
  const state = html('span', { class: 'state' }, '○ Connecting');
  const trouble = html('p', { class: 'banner trouble', role: 'alert' });
  const controls = html('fieldset', { disabled: true }, banners, Object.values(screens));
  const tabs = Object.keys(screens).map((name) => html('a', { href: `#${name.toLowerCase()}` }, name));
  document.title = title;
  fill(document.body,
    html('header', {}, html('h1', {}, title), tabs.length > 1 && html('nav', {}, tabs), state),
    html('main', {}, trouble, controls),
    reply);

  function showTab() {
    const open = tabs.find((tab) => tab.hash === location.hash) ?? tabs[0];
    for (const tab of tabs) {
      tab.setAttribute('aria-current', tab === open ? 'page' : 'false');
      screens[tab.textContent].hidden = tab !== open;
    }
    screens[open.textContent].dispatchEvent(new Event('shown'));
  }

  on('connection', (connection) => {
    write(state, STATES[connection.state]);
    write(trouble, TROUBLES[connection.state] ?? '');
    controls.disabled = connection.state in TROUBLES;
  });
  addEventListener('hashchange', showTab);
  showTab();
  connect();
}
