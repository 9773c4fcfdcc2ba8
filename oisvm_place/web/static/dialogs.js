// Questions that need an answer before anything is done.

import { button, html } from './dom.js';

/** Resolve to the values of the fields in `content`, or to null. */
export function ask(title, content, confirm, danger = false) {
  return new Promise((resolve) => {
    let answer = null;
    const form = html('form', {},
      html('h2', { id: 'dialog-title' }, title),
      content,
      html('div', { class: 'row end' },
        button('Cancel', () => dialog.close()),
        html('button', { class: danger ? 'danger' : 'primary' }, confirm)));
    form.addEventListener('submit', (event) => {
      event.preventDefault();
      answer = Object.fromEntries(new FormData(form));
      dialog.close();
    });
    const dialog = html('dialog', { 'aria-labelledby': 'dialog-title' }, form);
    dialog.addEventListener('close', () => {
      dialog.remove();
      resolve(answer);
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}

export const field = (text, attributes) =>
  html('label', { class: 'field' }, text, html('input', { autocomplete: 'off', ...attributes }));

export const nameField = (text, more = {}) =>
  field(text, { name: 'label', required: true, autocapitalize: 'none', dir: 'auto', ...more });

/** Resolve to a name that was typed or picked from `known`, or to null. */
export async function askName(title, confirm, known = [], { value = '', note = '' } = {}) {
  const name = nameField('Name', { value, autofocus: !known.length });
  const input = name.querySelector('input');
  const pick = (label) => button(label, () => {
    input.value = label;
    input.form.requestSubmit();
  });
  const content = [note && html('p', {}, note), html('div', { class: 'row' }, known.map(pick)), name];
  const answer = ask(title, content, confirm);
  if (value) input.select();
  return (await answer)?.label ?? null;
}

export const confirmed = async (title, text, confirm) =>
  Boolean(await ask(title, html('p', {}, text), confirm, true));
