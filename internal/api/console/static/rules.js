// A license's rules, as they stand.

import { fill, h, userText } from './dom.js';
import { hasDraft } from './drafts.js';
import { count, number } from './format.js';
import { readRules, rulesForm } from './rules-form.js';
import { card, empty, note, table } from './widgets.js';

/** @typedef {import('./api.js').Group} Group */

const MATCHING = 'The first group that matches takes a holder. A holder’s name is its own claim: ' +
  'anyone who has the license key can give any name, so rules keep order among colleagues and do not keep anyone out.';

/** @param {string[]} texts */
const chips = (texts) => (texts.length > 0 ? texts.map((text) => h('code', { class: 'chip' }, userText(text))) : '—');

/** @param {number} [seconds] */
function longestLoan(seconds) {
  if (seconds === undefined) return 'As the license';
  return seconds === 0 ? 'Denied' : count(seconds, 'second');
}

/** @param {Group} group */
const row = ({ name, holders, reserve = {}, max = {}, max_borrow_seconds }) => [
  [userText(name), h('div', {}, chips(holders))],
  chips(Object.entries(reserve).map(([feature, seats]) => `${feature}: ${number(seats)}`)),
  chips(Object.entries(max).map(([feature, seats]) => `${feature === '*' ? 'any other' : feature}: ${seats === 0 ? 'denied' : number(seats)}`)),
  longestLoan(max_borrow_seconds),
];

/** @param {import('./api.js').Rules} rules */
function summary({ groups, idle_seconds }) {
  if (groups.length === 0 && !idle_seconds) {
    return [empty('No rules', 'Rules reserve seats for groups of holders, limit what a group takes, and take back idle seats.')];
  }
  return [
    groups.length > 0 && note(MATCHING),
    groups.length > 0 && table(['Group and its holders', 'Reserve', 'Max', 'Longest loan'], groups.map(row)),
    h('p', {}, idle_seconds ? `A seat that is wanted is taken back after ${count(idle_seconds, 'second')} idle.` : 'Idle seats are not taken back.'),
  ];
}

/** @param {import('./api.js').LicenseContext} context */
export async function rulesTab({ me, signal, license }) {
  const opened = await readRules(license);
  signal.throwIfAborted();
  const rules = /** @type {import('./api.js').Rules} */ (opened.values);
  const draftName = `${license.id} rules`;
  const formCard = () => card('Rules', null, note(MATCHING), rulesForm(draftName, license, opened));
  if (hasDraft(draftName)) return formCard();

  const slot = h('div', {}, card('Rules', me.role !== 'viewer' && h('button', { onclick: edit }, 'Edit the rules'), ...summary(rules)));
  function edit() {
    fill(slot, formCard());
    slot.querySelector('input').focus();
  }
  return slot;
}
