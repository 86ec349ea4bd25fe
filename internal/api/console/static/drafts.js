// Forms that keep their unsaved edits while the user looks at another tab or page.

import { h } from './dom.js';
import { form } from './forms.js';
import { toast } from './widgets.js';

/** @type {Map<string, {element: HTMLElement, isEdited: () => boolean}>} */
const drafts = new Map();

/** @param {string} name */
export const hasDraft = (name) => drafts.get(name)?.isEdited() ?? false;

export const forgetDrafts = () => drafts.clear();

/**
 * The form of that name as it was left, if it has edits, or else a new one.
 * @param {string} name @param {string} verb @param {() => import('./editing.js').Edit} begin
 */
export function draftForm(name, verb, begin) {
  if (hasDraft(name)) {
    toast('This form has edits that are not saved.');
    return drafts.get(name).element;
  }
  const edit = begin();
  /** @param {string|void} address */
  function close(address) {
    drafts.delete(name);
    if (!element.isConnected) return; // The user has gone on to something else.
    if (address) location.hash = address;
    else dispatchEvent(new Event('pagestale'));
  }
  const element = form(
    [edit.element],
    [h('button', { class: 'primary' }, verb), h('button', { type: 'button', onclick: () => close() }, 'Discard')],
    () => edit.save().then(close));
  drafts.set(name, { element, isEdited: edit.isEdited });
  return element;
}

addEventListener('beforeunload', (event) => {
  if ([...drafts.keys()].some(hasDraft)) event.preventDefault();
});
