// Fields that edit the values of an object, such as a license's terms.

import { Failure } from './api.js';
import { h } from './dom.js';
import { field } from './widgets.js';

/**
 * @typedef {string|number|boolean|object|null} Value
 * @typedef {Record<string, Value>} Values
 *
 * @typedef {object} Editor How a value is edited. Empty text is null, which restores the default.
 * @property {(attributes: import('./dom.js').Attributes) => HTMLInputElement|HTMLSelectElement|HTMLTextAreaElement} control
 * @property {(value: Value) => string} write
 * @property {(text: string) => Value} read
 *
 * @typedef {{name: string, label: string, editor: Editor, hint?: string, required?: boolean}} Term
 */

/** @type {Editor} */
export const text = { control: (attributes) => h('input', attributes), write: String, read: String };
/** @type {Editor} */
export const wholeNumber = { control: (attributes) => h('input', { ...attributes, type: 'number', min: 0 }), write: String, read: Number };
/** @type {Editor} */
export const dateTime = {
  control: (attributes) => h('input', { ...attributes, type: 'datetime-local' }),
  write: (time) => String(time).slice(0, 'yyyy-mm-ddThh:mm'.length),
  read: (typed) => `${typed}:00Z`,
};
/** @type {Editor} */
export const lines = {
  control: (attributes) => h('textarea', { ...attributes, rows: 3, spellcheck: 'false' }),
  write: (list) => /** @type {string[]} */ (list).join('\n'),
  read: (typed) => typed.split('\n').map((line) => line.trim()).filter(Boolean),
};
/** @type {Editor} */
export const jsonObject = {
  control: lines.control,
  write: (object) => (Object.keys(object).length > 0 ? JSON.stringify(object, null, 2) : ''),
  read(typed) {
    try {
      return JSON.parse(typed);
    } catch {
      throw new Failure('Metadata must be JSON, such as {"plan": "team"}.');
    }
  },
};

/** @param {Record<string, Value>} values The values by their labels, with the default first. @returns {Editor} */
export const choice = (values) => ({
  control: (attributes) => h('select', attributes, Object.keys(values).map((label) => h('option', {}, label))),
  write: (value) => Object.keys(values).find((label) => values[label] === value),
  read: (label) => values[label],
});

/** @param {Term} term @param {Values} values */
export const termText = ({ name, editor }, values) => ((values[name] ?? null) === null ? '' : editor.write(values[name]));

/**
 * A field for each term. `edited` reads those that were changed, and `filled` those that are not empty.
 * @param {Term[]} terms @param {Values} values
 * @returns {{element: HTMLElement, edited: () => Values, filled: () => Values}}
 */
export function editFields(terms, values) {
  const inputs = terms.map((term) => {
    const control = term.editor.control({ name: term.name, required: term.required, autocomplete: 'off' });
    if (term.name in values) control.value = termText(term, values);
    return { ...term, control, before: control.value };
  });
  /** @param {typeof inputs} some */
  const read = (some) => Object.fromEntries(some.map(({ name, editor, control: { value } }) => [name, value === '' ? null : editor.read(value)]));
  return {
    element: h('div', { class: 'fields' }, inputs.map(({ label, control, hint }) => field(label, control, hint))),
    edited: () => read(inputs.filter(({ control, before }) => control.value !== before)),
    filled: () => read(inputs.filter(({ control }) => control.value !== '')),
  };
}
