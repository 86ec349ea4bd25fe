// A license's terms and key, and the form that creates one.

import { call, createLicense, Failure } from './api.js';
import { fill, h, userText } from './dom.js';
import { card, field, form, note, openDialog, toast } from './widgets.js';

/**
 * @typedef {import('./api.js').License} License
 * @typedef {License[keyof License]} Value
 *
 * @typedef {object} Editor How a value is edited. Empty text is null, which restores the default.
 * @property {(attributes: import('./dom.js').Attributes) => HTMLInputElement|HTMLSelectElement|HTMLTextAreaElement} control
 * @property {(value: Value) => string} write
 * @property {(text: string) => Value} read
 *
 * @typedef {{name: keyof License, label: string, editor: Editor, hint?: string, required?: boolean}} Term
 */

/** @type {Editor} */
const text = { control: (attributes) => h('input', attributes), write: String, read: String };
/** @type {Editor} */
const wholeNumber = { control: (attributes) => h('input', { ...attributes, type: 'number', min: 0 }), write: String, read: Number };
/** @type {Editor} */
const dateTime = {
  control: (attributes) => h('input', { ...attributes, type: 'datetime-local' }),
  write: (time) => String(time).slice(0, 'yyyy-mm-ddThh:mm'.length),
  read: (typed) => `${typed}:00Z`,
};
/** @type {Editor} */
const lines = {
  control: (attributes) => h('textarea', { ...attributes, rows: 3, spellcheck: 'false' }),
  write: (list) => /** @type {string[]} */ (list).join('\n'),
  read: (typed) => typed.split('\n').map((line) => line.trim()).filter(Boolean),
};
/** @type {Editor} */
const jsonObject = {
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
const choice = (values) => ({
  control: (attributes) => h('select', attributes, Object.keys(values).map((label) => h('option', {}, label))),
  write: (value) => Object.keys(values).find((label) => values[label] === value),
  read: (label) => values[label],
});

/** @type {Term[]} */
const TERMS = [
  { name: 'name', label: 'Name', editor: text, hint: 'For people, such as the customer’s name.' },
  { name: 'product', label: 'Product', editor: text, required: true, hint: 'As the application names itself.' },
  { name: 'seats', label: 'Seats', editor: wholeNumber, required: true, hint: 'Lowering it evicts no one.' },
  { name: 'status', label: 'Status', editor: choice({ Active: 'active', Suspended: 'suspended' }) },
  { name: 'expires_at', label: 'Expires (UTC)', editor: dateTime, hint: 'Empty for never.' },
  { name: 'count_by', label: 'A seat is for', editor: choice({ 'Each lease': 'lease', 'Each holder': 'holder' }), hint: 'Changes only while the pool is empty.' },
  { name: 'ttl_seconds', label: 'TTL (seconds)', editor: wholeNumber, hint: 'How long a lease lives without a heartbeat.' },
  { name: 'skew_seconds', label: 'Skew (seconds)', editor: wholeNumber, hint: 'How long it still counts after that.' },
  { name: 'max_per_holder', label: 'Leases per holder', editor: wholeNumber, hint: '0 for no cap.' },
  { name: 'max_borrow_seconds', label: 'Longest loan (seconds)', editor: wholeNumber, hint: '0 for no borrowing. A day is 86400.' },
  { name: 'early_return', label: 'Early return of loans', editor: choice({ No: false, Yes: true }) },
  { name: 'entitlements', label: 'Entitlements', editor: lines, hint: 'One on each line.' },
  { name: 'metadata', label: 'Metadata', editor: jsonObject, hint: 'A JSON object of strings.' },
];

/** @type {Term} */
const REFERENCE = { name: 'reference', label: 'Reference', editor: text, hint: 'Your own id for it. Unique, and fixed.' };

/** @param {Term} term @param {Partial<License>} license */
const termText = ({ name, editor }, license) => ((license[name] ?? null) === null ? '' : editor.write(license[name]));

/**
 * Saves only the terms that were edited, so that it undoes no one else's change to the others.
 * @param {Term[]} terms @param {Partial<License>} license @param {string} verb
 * @param {(edited: Partial<License>) => Promise<void>} save
 */
function termsForm(terms, license, verb, save) {
  const inputs = terms.map((term) => {
    const control = term.editor.control({ name: term.name, required: term.required, autocomplete: 'off' });
    if (term.name in license) control.value = termText(term, license);
    return { ...term, control, before: control.value };
  });
  const fields = h('div', { class: 'fields' }, inputs.map(({ label, control, hint }) => field(label, control, hint)));
  return form([fields], [h('button', { class: 'primary' }, verb)], async () => {
    const edited = inputs.filter(({ control, before }) => control.value !== before);
    if (edited.length === 0) return toast('Nothing was changed.');
    await save(Object.fromEntries(edited.map(({ name, editor, control: { value } }) => [name, value === '' ? null : editor.read(value)])));
  });
}

/** @param {License} license */
function keyCard({ id }) {
  const shown = h('div');
  /** @param {'GET'|'POST'} method */
  async function reveal(method) {
    /** @type {{key: string}} */
    const { key } = await call(method, `/licenses/${id}/key`);
    fill(shown, h('code', { class: 'key' }, key));
  }
  const replace = () => openDialog({
    title: ['Replace the key?'],
    content: [h('p', {}, 'The old key stops working, and every lease taken with it is revoked. This cannot be undone.')],
    verb: 'Replace',
    act: () => reveal('POST'),
  });
  return card('Key', null, form(
    [note('The customer’s team types it into the application.'), shown],
    [h('button', {}, 'Show the key'), h('button', { type: 'button', onclick: replace }, 'Replace the key')],
    () => reveal('GET')));
}

/** @param {import('./api.js').LicenseContext} context */
export async function termsTab({ me, license }) {
  const reference = license.reference && note('Reference: ', userText(license.reference));
  if (me.role !== 'admin') {
    return card('Terms', reference, h('dl', { class: 'fields' }, TERMS.map((term) =>
      h('div', {}, h('dt', {}, term.label), h('dd', {}, userText(termText(term, license) || '—'))))));
  }
  return [keyCard(license), card('Terms', reference, termsForm(TERMS, license, 'Save', async (edited) => {
    await call('PATCH', `/licenses/${license.id}`, edited);
    toast('Saved.');
    dispatchEvent(new Event('pagestale'));
  }))];
}

export function newLicensePage() {
  return [
    h('a', { class: 'back', href: '#/' }, '← Licenses'),
    h('h1', { class: 'heading' }, 'New license'),
    card('Terms', note('Only the product and the seats are required.'),
      termsForm(TERMS.toSpliced(3, 0, REFERENCE), {}, 'Create', async (terms) => {
        const { license: { id }, created } = await createLicense(terms);
        if (!created) throw new Failure(`The license ${id} already has this reference, and is unchanged. No license was created.`);
        toast('Created.');
        location.hash = `#/licenses/${id}/terms`;
      })),
  ];
}
