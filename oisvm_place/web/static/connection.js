// The link to the server: its feed, its resources, and actions that happen once only.

const RETRY_MS = 700;
const RESENDS = 3;
const NEWLINE = 10;

const listeners = new Map();
let hello = null;
let socket = null;
let timers = [];

/**
 * Call `listener(values, picture)` for each message of a topic. The next message waits for a
 * promise that it returns. The topic 'connection' has a `state`: 'live', 'late', 'lost' or 'refused'.
 */
export function on(topic, listener) {
  listeners.set(topic, [...(listeners.get(topic) ?? []), listener]);
}

const tell = (topic, ...message) =>
  Promise.allSettled((listeners.get(topic) ?? []).map((listener) => listener(...message)));

let state = '';

function enter(next) {
  if (next !== state) tell('connection', { state: (state = next) });
}

/** The number by which the server knows this browser. */
export const viewer = () => hello?.viewer ?? 0;

function after(...delayed) {
  timers.forEach(clearTimeout);
  timers = delayed.map(([ms, work]) => setTimeout(work, ms));
}

async function receive({ data, target }) {
  const end = new Uint8Array(data).indexOf(NEWLINE);
  const [topic, values] = JSON.parse(new TextDecoder().decode(data.slice(0, end)));
  if (topic === 'hello') hello = values;
  after([500 * hello.timeout, () => enter('late')], [1000 * hello.timeout, lose]);
  await tell(topic, values, data.byteLength > end + 1 ? new Blob([data.slice(end + 1)]) : null);
  if (target !== socket) return;
  enter('live');
  target.send('ok');
}

function hangUp() {
  if (socket) Object.assign(socket, { onmessage: null, onclose: null }).close();
  socket = null;
  after();
}

function lose() {
  hangUp();
  if (state !== 'refused') enter('lost');
  if (!document.hidden) after([RETRY_MS, open]);
}

/** A browser does not tell why a socket failed, so the page itself is asked for. */
async function explainFailure() {
  lose();
  const response = await fetch('.', { method: 'HEAD' }).catch(() => null);
  if (state !== 'live' && response?.status !== 429) enter(response?.status === 403 ? 'refused' : 'lost');
}

function open() {
  hangUp();
  socket = new WebSocket(new URL('feed', location.href).href.replace(/^http/, 'ws'));
  Object.assign(socket, { binaryType: 'arraybuffer', onmessage: receive, onclose: explainFailure });
  after([2000 * (hello?.timeout ?? 5), lose]);
}

/** Follow the feed while the page can be seen. */
export function connect() {
  document.addEventListener('visibilitychange', () => (document.hidden ? lose() : open()));
  open();
}

async function answerOf(response) {
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function urlOf(name, fields = {}) {
  const query = Object.entries(fields).map(([key, value]) => [key, JSON.stringify(value)]);
  return query.length ? `${name}?${new URLSearchParams(query)}` : name;
}

export const get = async (name, fields) => answerOf(await fetch(urlOf(name, fields)));

/** Resolve to an action's result. It is sent again if the link fails, and still runs only once. */
export async function post(name, fields = {}) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const headers = { 'Content-Type': 'application/json', 'Idempotency-Key': key };
  if (hello) headers['Server-Run'] = hello.run;
  const request = { method: 'POST', headers, body: JSON.stringify(fields) };
  for (let resends = 0; resends <= RESENDS; resends++) {
    const response = await fetch(name, request).catch(() => null);
    if (response) return answerOf(response);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  throw new Error('No answer came, so this may not have been done. Check once the page is back.');
}
