// The part of the form for terms that sells features and overdraft.

import { call, Failure } from './api.js';
import { h, userText } from './dom.js';
import { dateTime, editFields, text, wholeNumber } from './editors.js';
import { namedFeatures } from './features.js';
import { openDialog, quietButton, toast } from './widgets.js';

/**
 * @typedef {import('./api.js').License} License
 * @typedef {import('./features.js').NamedFeature} NamedFeature
 * @typedef {import('./editors.js').Term} Term
 * @typedef {import('./editors.js').Values} Values
 * @typedef {{element: HTMLElement, feature?: NamedFeature, edited: () => Values}} Row A new feature's row has no `feature`.
 */

/** @type {Term} */
export const OWN_OVERDRAFT = { name: 'overdraft', label: 'Overdraft of own seats', editor: wholeNumber, hint: 'Seats granted beyond those sold, and reported apart.' };

/** @type {Term} */
const NAME = { name: 'name', label: 'Feature', editor: text, required: true, hint: 'As the application names it.' };

/** @type {Term[]} */
const FEATURE_TERMS = [
  { name: 'seats', label: 'Seats', editor: wholeNumber, required: true },
  { name: 'overdraft', label: 'Overdraft', editor: wholeNumber },
  { name: 'expires_at', label: 'Expires (UTC)', editor: dateTime, hint: 'Empty for when the license does.' },
];

/** @param {string} licenseID @param {string} name @param {() => void} removed */
function confirmRemoval(licenseID, name, removed) {
  openDialog({
    title: ['Remove the feature ', userText(name), '?'],
    content: [h('p', {}, 'No one can take it from now on, and an application that holds it is told to stop at its next heartbeat.')],
    verb: 'Remove',
    async act() {
      await call('PATCH', `/licenses/${licenseID}`, { features: { [name]: null } });
      toast('Removed ', userText(name), '.');
      removed();
    },
  });
}

/**
 * The service merges features by name. Unchecked, a new row would overwrite a feature
 * of the same name, and an old row would bring back one that someone has removed.
 * @param {Row[]} rows @param {Partial<License>} license
 */
async function featureChanges(rows, license) {
  /** @type {Partial<License>} */
  const current = license.id ? await call('GET', `/licenses/${license.id}`) : {};
  const existing = new Set(Object.keys(current.features ?? {}));
  /** @type {Map<string, Values>} */
  const changes = new Map();
  for (const { feature, edited } of rows) {
    const { name: typedName, ...change } = edited();
    const name = feature?.name ?? String(typedName).trim().toLowerCase();
    if (feature && !existing.has(name)) throw new Failure(`Someone has removed the feature ${name} since this form was opened. Nothing was saved.`);
    if (!feature && (existing.has(name) || changes.has(name))) throw new Failure(`There is a feature named ${name} already. Nothing was saved.`);
    changes.set(name, change);
  }
  return Object.fromEntries(changes);
}

/**
 * A license with neither features nor overdraft shows only a button that reveals the fields.
 * @param {Partial<License>} license @returns {{element: HTMLElement, edited: () => Promise<Values>}}
 */
export function featureFields(license) {
  /** @type {Set<Row>} */
  const rows = new Set();
  const list = h('div', { class: 'stack slot' });
  const overdraft = editFields([OWN_OVERDRAFT], license);
  const add = h('button', { type: 'button', onclick: () => addRow().querySelector('input').focus() }, 'Add a feature');
  const section = h('div', { class: 'stack', hidden: !license.features && !license.overdraft },
    overdraft.element, list, h('div', { class: 'buttons' }, add));
  const reveal = quietButton('Add features or overdraft', () => {
    reveal.hidden = true;
    section.hidden = false;
    add.focus();
  });
  reveal.hidden = !section.hidden;

  /** @param {NamedFeature} [feature] */
  function addRow(feature) {
    const fields = editFields(feature ? FEATURE_TERMS : [NAME, ...FEATURE_TERMS], feature ?? {});
    const onclick = () => (feature ? confirmRemoval(license.id, feature.name, dropRow) : dropRow());
    const element = h('fieldset', {},
      h('legend', {}, feature ? userText(feature.name) : 'New feature'),
      fields.element,
      h('div', { class: 'buttons' }, h('button', { type: 'button', 'aria-label': `Remove ${feature?.name ?? 'the new feature'}`, onclick }, 'Remove')));
    const row = { element, feature, edited: fields.edited };
    function dropRow() {
      rows.delete(row);
      element.remove();
      add.focus();
    }
    rows.add(row);
    list.append(element);
    return element;
  }

  async function edited() {
    const editedRows = [...rows].filter((row) => Object.keys(row.edited()).length > 0);
    return { ...overdraft.edited(), ...(editedRows.length > 0 && { features: await featureChanges(editedRows, license) }) };
  }

  namedFeatures(license).forEach((feature) => addRow(feature));
  return { element: h('div', {}, reveal, section), edited };
}
