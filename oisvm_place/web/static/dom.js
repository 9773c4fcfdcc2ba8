// Builds elements. Strings always become text, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  return fill(element, children);
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** Replace an element's children. Lists are flattened, and false, null and '' are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const button = (content, onclick, attributes = {}) =>
  html('button', { type: 'button', onclick, ...attributes }, content);

export const swatch = (color) => html('span', { class: 'swatch', style: `background: ${color}` });

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Change text only if it differs, or a screen reader would read it again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Show `make(item)` for each item. An element stays while its item is the same, so that neither a
 * tap nor the keyboard's focus is lost to an update.
 */
export function showList(parent, items, make) {
  const old = new Map([...parent.children].map((child) => [child.shownItem, child]));
  const wanted = items.map((item) => {
    const shownItem = JSON.stringify(item);
    return old.get(shownItem) ?? Object.assign(make(item), { shownItem });
  });
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  wanted.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

/** Show a blob in an `img` or an SVG `image`, and free the one before. */
export function showPicture(element, blob, attribute = 'src') {
  URL.revokeObjectURL(element.getAttribute(attribute) ?? '');
  if (blob) element.setAttribute(attribute, URL.createObjectURL(blob));
  else element.removeAttribute(attribute);
}
