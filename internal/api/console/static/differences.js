// Says in words what a request set, or how two versions of something differ.

import { members } from './merge.js';

/**
 * @typedef {import('./editors.js').Term} Term
 * @typedef {import('./editors.js').Value} Value
 * @typedef {import('./editors.js').Values} Values
 * @typedef {{label: string, text: string, standard: string}} Line One value, and the text for its absence.
 */

const NONE = 'none';

/** What one member of each collection is called. */
const MEMBER_NOUNS = new Map(Object.entries({ features: 'Feature', groups: 'Group', metadata: 'Metadata', reserve: 'Reserve of', max: 'Max of' }));

/** @param {Value} value @param {Term} [term] */
function valueText(value, term) {
  if ((value ?? '') === '') return NONE;
  if (Array.isArray(value)) return value.join(', ') || NONE;
  return term ? term.editor.write(value) : String(value);
}

/** @param {Value} object Its members are the API's fields. @param {Term[]} terms @param {string} [prefix] @returns {Line[]} */
function linesOf(object, terms, prefix = '') {
  return [...members(object)].flatMap(([name, value]) => {
    if (MEMBER_NOUNS.has(name)) return collectionLines(value, terms, prefix + MEMBER_NOUNS.get(name));
    if (prefix && name === 'name') return []; // The prefix has it.
    const term = terms.find((known) => known.name === name);
    const label = term?.label ?? name[0].toUpperCase() + name.slice(1).replaceAll('_', ' ');
    // The default of a license's field is not that of a group's field with the same name.
    const standard = valueText(prefix && name !== 'overdraft' ? null : term?.standard, term);
    return [{ label: prefix + label, text: (value ?? null) === null ? standard : valueText(value, term), standard }];
  });
}

/** @param {Value} collection Its members have names that users chose. @param {Term[]} terms @param {string} noun @returns {Line[]} */
function collectionLines(collection, terms, noun) {
  const named = [...members(collection)];
  const lines = named.flatMap(([name, value]) => (value && typeof value === 'object'
    ? linesOf(value, terms, `${noun} ${name}, `)
    : [{ label: `${noun} ${name}`, text: valueText(value), standard: NONE }]));
  if (!Array.isArray(collection)) return lines;
  return [{ label: `${noun}s, in order`, text: valueText(named.map(([name]) => name)), standard: NONE }, ...lines];
}

/** Such as "Seats: 5". @param {Values} values @param {Term[]} terms */
export const settings = (values, terms) => linesOf(values, terms).map(({ label, text }) => `${label}: ${text}`);

/** Such as "Seats: 5 → 8". @param {Values} before @param {Values} after @param {Term[]} terms @returns {string[]} */
export function differences(before, after, terms) {
  const [old, fresh] = [before, after].map((values) => new Map(linesOf(values, terms).map((line) => [line.label, line])));
  return [...new Map([...old, ...fresh]).values()].flatMap(({ label, standard }) => {
    const [from, to] = [old, fresh].map((lines) => lines.get(label)?.text ?? standard);
    return from === to ? [] : [`${label}: ${from} → ${to}`];
  });
}
