// The form that replaces a license's rules.

import { call, Failure } from './api.js';
import { fill, h } from './dom.js';
import { editFields, wholeNumber } from './editors.js';
import { groupFields } from './group-fields.js';
import { form, toast } from './widgets.js';

/**
 * @typedef {import('./api.js').Rules} Rules
 * @typedef {import('./group-fields.js').GroupFields} GroupFields
 */

/** @type {import('./editors.js').Term} */
const IDLE_TIME = {
  name: 'idle_seconds', label: 'Idle time (seconds)', editor: wholeNumber,
  hint: 'A seat that is wanted is taken back once its application reports being idle for longer. Empty for never.',
};

/**
 * Saving replaces all of the rules, so it would undo any change made since they were read.
 * @param {string} path @param {Rules} opened
 */
async function refuseIfChanged(path, opened) {
  if (JSON.stringify(await call('GET', path)) === JSON.stringify(opened)) return;
  throw new Failure('Someone has changed the rules since this form was opened, so nothing was saved. Copy what you need, then cancel to see their version.');
}

/**
 * Shows a refusal that begins with a group's place, such as "groups[1].name:", by that group.
 * @param {Failure} failure @param {GroupFields[]} sent @returns {Failure} What is left to say under the form.
 */
function placeRefusal(failure, sent) {
  const [, index, reason] = failure.message.match(/^groups\[(\d+)\]\.(.*)/s) ?? [];
  if (!index) return failure;
  sent[Number(index)].showRefusal(reason);
  return new Failure(`Nothing was saved. See the message in group ${Number(index) + 1}.`);
}

/** @param {import('./api.js').License} license @param {Rules} opened */
export function rulesForm(license, opened) {
  const path = `/licenses/${license.id}/rules`;
  const groups = opened.groups.map((group) => groupFields(license, group, { move, remove }));
  const list = h('div', { class: 'stack slot' });
  const idleTime = editFields([IDLE_TIME], opened);
  const addButton = h('button', { type: 'button', onclick: add }, 'Add a group');

  function draw() {
    groups.forEach((group, i) => group.showPlace(i + 1, groups.length));
    fill(list, groups.map(({ element }) => element));
  }

  function add() {
    groups.push(groupFields(license, {}, { move, remove }));
    draw();
    groups.at(-1).focus();
  }

  /** @param {GroupFields} group @param {number} step */
  function move(group, step) {
    const from = groups.indexOf(group);
    groups.splice(from, 1);
    groups.splice(from + step, 0, group);
    draw();
    group.focus();
  }

  /** @param {GroupFields} group */
  function remove(group) {
    groups.splice(groups.indexOf(group), 1);
    draw();
    addButton.focus();
  }

  const close = () => dispatchEvent(new Event('pagestale'));

  async function save() {
    const sent = [...groups];
    sent.forEach((group) => group.clearRefusal());
    const rules = { ...idleTime.filled(), groups: sent.map((group) => group.read()) };
    await refuseIfChanged(path, opened);
    await call('PUT', path, rules).catch((failure) => {
      throw placeRefusal(failure, sent);
    });
    toast('Saved.');
    close();
  }

  draw();
  return form(
    [list, h('div', { class: 'buttons' }, addButton), idleTime.element],
    [h('button', { class: 'primary' }, 'Save'), h('button', { type: 'button', onclick: close }, 'Cancel')],
    save);
}
