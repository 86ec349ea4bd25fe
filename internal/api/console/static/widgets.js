// The parts that pages are made of.

import { fill, h } from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/** @param {Child} title @param {Child} aside @param {...Child} content */
export const card = (title, aside, ...content) =>
  h('section', { class: 'card' }, h('div', { class: 'bar' }, h('h2', {}, title), aside), content);

/** @param {string} text @param {'good'|'warn'|'bad'|'plain'} tone */
export const badge = (text, tone) => h('span', { class: `badge ${tone}` }, text);

/** @param {...Child} text */
export const note = (...text) => h('p', { class: 'note' }, text);

/** A button for what few people need. @param {string} label @param {() => void} onclick */
export const quietButton = (label, onclick) => h('button', { type: 'button', class: 'quiet', onclick }, label);

/** @param {string} title @param {string} advice */
export const empty = (title, advice) => h('div', { class: 'empty' }, h('strong', {}, title), note(advice));

/** @param {...[label: string, value: Child, detail?: Child]} items As with children, a falsy one is left out. */
export const figures = (...items) =>
  h('dl', { class: 'figures' }, items.filter(Boolean).map(([label, value, detail]) =>
    h('div', {}, h('dt', {}, label), h('dd', {}, h('strong', {}, value), detail && note(detail)))));

/** @param {number} value @param {number} max @param {string} label */
export const gauge = (value, max, label) => h('progress', { value, max: max || 1, 'aria-label': label });

/**
 * On a phone a row becomes a block, in which each cell shows its heading.
 * @param {string[]} headings @param {(Child|Child[])[][]} rows
 */
export const table = (headings, rows) =>
  h('table', {},
    h('thead', {}, h('tr', {}, headings.map((heading) => h(heading ? 'th' : 'td', {}, heading)))),
    h('tbody', {}, rows.map((cells) => h('tr', {}, cells.map((cell, i) => h('td', { 'data-heading': headings[i] }, cell))))));

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export const field = (label, control, hint) =>
  h('label', { class: 'field' }, h('span', {}, label), control, hint && h('small', {}, hint));

/** @param {import('./api.js').Failure} failure @param {() => void} [retry] */
export const errorNotice = (failure, retry) =>
  h('div', { class: 'notice bad', role: 'alert' },
    h('p', {}, failure.message, failure.requestID && h('small', {}, 'Request id: ', h('code', {}, failure.requestID))),
    retry && h('button', { type: 'button', onclick: retry }, 'Try again'));

/**
 * Fills a slot with what load returns, or with why it failed. If loads overlap, the one that began last wins.
 * @param {HTMLElement} slot @param {() => Promise<Child|Child[]>} load
 */
export function loadInto(slot, load) {
  const placeholder = h('p', { class: 'note loading' }, 'Loading…');
  fill(slot, placeholder);
  load()
    .catch((failure) => errorNotice(failure, () => loadInto(slot, load)))
    .then((content) => slot.contains(placeholder) && fill(slot, content));
  return slot;
}

/**
 * A form that ignores a submit while one is in progress, and keeps what was typed if it fails.
 * @param {Child[]} content @param {Child[]} buttons @param {(values: FormData) => Promise<void>} submit
 */
export function form(content, buttons, submit) {
  const outcome = h('div');
  const element = h('form', { onsubmit }, content, outcome, h('div', { class: 'buttons' }, buttons));
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    fill(outcome);
    await submit(new FormData(element)).catch((failure) => fill(outcome, errorNotice(failure)));
    element.ariaBusy = null;
  }
  return element;
}

/**
 * Opens a dialog, which stays open until act succeeds or the user cancels.
 * @param {{title: Child[], content: Child[], verb: string, tone?: 'danger'|'primary', act: (values: FormData) => Promise<void>}} question
 */
export function openDialog({ title, content, verb, tone = 'danger', act }) {
  const cancel = h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel');
  const dialog = h('dialog', { 'aria-labelledby': 'question', onclose },
    h('h2', { id: 'question' }, title),
    form(content, [cancel, h('button', { class: tone }, verb)], async (values) => {
      await act(values);
      dialog.close();
    }));
  function onclose() {
    dialog.remove();
    // What was done may have removed the button that had the focus.
    if (document.activeElement === document.body) document.querySelector('main').focus({ preventScroll: true });
  }
  document.body.append(dialog);
  dialog.showModal();
}

/** Says briefly that something was done. @param {...Child} message */
export const toast = (...message) =>
  fill(document.getElementById('toast'), h('p', { onanimationend: (event) => /** @type {Element} */ (event.target).remove() }, message));
