// A license's key.

import { call, onlyOnce } from './api.js';
import { fill, h } from './dom.js';
import { form, openDialog } from './forms.js';
import { card, copyable, note } from './widgets.js';

/** One character of a key, after any spaces, dashes or invisible characters that came with it. */
const CHARACTER = String.raw`(?:[\s\p{Dash}\p{Cf}]*[0-9a-tv-z])`;
const KEY = new RegExp(String.raw`^(${CHARACTER}{14})${CHARACTER}{26}\p{Cf}*$`, 'iu');

/**
 * Cuts a pasted key down to the id that it begins with, since addresses end up in histories and logs.
 * A name or reference that only looks like a key is still found by its beginning.
 * @param {string} search
 */
export const withoutKeySecret = (search) => search.replace(KEY, '$1');

/** @param {import('./api.js').License} license */
export function keyCard({ id }) {
  const shown = h('div');

  /** @param {'GET'|'POST'} method @param {Record<string, string>} [headers] */
  async function reveal(method, headers) {
    fill(shown); // If a replacement's answer is lost, the old key is dead all the same.
    /** @type {{key: string}} */
    const { key } = await call(method, `/licenses/${id}/key`, undefined, headers);
    fill(shown, copyable(key));
  }

  function replace() {
    const once = onlyOnce();
    openDialog({
      title: ['Replace the key?'],
      content: [h('p', {}, 'The old key stops working, and every lease taken with it is revoked. This cannot be undone.')],
      verb: 'Replace',
      act: () => reveal('POST', once),
    });
  }

  return card('Key', null, form(
    [note('The customer’s team types it into the application.'), shown],
    [h('button', {}, 'Show the key'), h('button', { type: 'button', onclick: replace }, 'Replace the key')],
    () => reveal('GET')));
}
