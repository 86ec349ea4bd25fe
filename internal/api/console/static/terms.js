// A license's terms and key, and the form that creates one.

import { call, createLicense, Failure } from './api.js';
import { fill, h, userText } from './dom.js';
import { choice, dateTime, editFields, jsonObject, lines, termText, text, wholeNumber } from './editors.js';
import { featureFields, OWN_OVERDRAFT } from './feature-fields.js';
import { namedFeatures } from './features.js';
import { date, number } from './format.js';
import { card, form, note, openDialog, table, toast } from './widgets.js';

/**
 * @typedef {import('./api.js').License} License
 * @typedef {import('./editors.js').Term} Term
 */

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

const VENDOR_ONLY = 'These terms come from the vendor’s certificate, so only the vendor can change them, suspend or delete the license, or show and replace its key.';

/** A new license may leave out its own seats, if it has features. */
const NEW_TERMS = TERMS.toSpliced(3, 0, REFERENCE).map((term) =>
  (term.name === 'seats' ? { ...term, required: false, hint: 'May be empty if it has features.' } : term));

/**
 * Saves only the terms that were edited, so that it undoes no one else's change to the others.
 * @param {Term[]} terms @param {Partial<License>} license @param {string} verb
 * @param {(edited: Partial<License>) => Promise<void>} save
 */
function termsForm(terms, license, verb, save) {
  const fields = editFields(terms, license);
  const features = featureFields(license);
  return form([fields.element, features.element], [h('button', { class: 'primary' }, verb)], async () => {
    const edited = { ...fields.edited(), ...(await features.edited()) };
    if (Object.keys(edited).length === 0) return toast('Nothing was changed.');
    await save(edited);
  });
}

/** The terms for those who may not change them. @param {License} license */
const termsList = (license) => [
  h('dl', { class: 'fields' }, (license.overdraft ? [...TERMS, OWN_OVERDRAFT] : TERMS).map((term) =>
    h('div', {}, h('dt', {}, term.label), h('dd', {}, userText(termText(term, license) || '—'))))),
  license.features && table(['Feature', 'Seats', 'Overdraft', 'Expires'], namedFeatures(license).map(({ name, seats, overdraft = 0, expires_at }) =>
    [userText(name), number(seats), number(overdraft), expires_at ? date(expires_at) : 'With the license'])),
];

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
  if (license.certificate) return card('Terms', reference, note(VENDOR_ONLY), ...termsList(license));
  if (me.role !== 'admin') return card('Terms', reference, ...termsList(license));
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
      termsForm(NEW_TERMS, {}, 'Create', async (terms) => {
        const { license: { id }, created } = await createLicense(terms);
        if (!created) throw new Failure(`The license ${id} already has this reference, and is unchanged. No license was created.`);
        toast('Created.');
        location.hash = `#/licenses/${id}/terms`;
      })),
  ];
}
