// A list that the service gives a page at a time.

import { call, query } from './api.js';
import { fill, h } from './dom.js';
import { form } from './forms.js';

const PAGE_SIZE = 50;

/**
 * Loads the first page, and offers a button for the next.
 * @template T
 * @param {{path: string, member: string, filter?: import('./api.js').Query, more?: string}} source
 *   The answer has the items in `member`, and `more` is the button's label.
 * @param {(items: T[]) => import('./dom.js').Child} draw It gets all that are loaded.
 */
export async function pagedList({ path, member, filter, more = 'Show older' }, draw) {
  /** @type {T[]} */
  const items = [];
  /** @type {string|undefined} */
  let cursor;
  const list = h('div');
  const next = form([], [h('button', {}, more)], loadPage);

  async function loadPage() {
    const before = items.length;
    // A filtered page may be empty though more follow.
    do {
      /** @type {Record<string, T[]> & {next_cursor?: string}} */
      const page = await call('GET', `${path}?${query({ ...filter, limit: PAGE_SIZE, cursor })}`);
      items.push(...page[member]);
      cursor = page.next_cursor;
    } while (cursor && items.length === before);
    next.hidden = !cursor;
    fill(list, draw(items));
  }

  await loadPage();
  return h('div', { class: 'stack' }, list, next);
}
