// Keeps a license's page up to date while it is open.

import { call } from './api.js';
import { fill, h } from './dom.js';
import { errorNotice, note } from './widgets.js';

/**
 * @typedef {import('./api.js').License} License
 * @typedef {(license: License) => Promise<() => void>} Follower It reads what a tab shows, and returns a function that draws it.
 * @typedef {{element: HTMLElement, follow: (follower: Follower) => void, refresh: () => Promise<void>}} Live The element shows a failure to refresh.
 */

const REFRESH_MS = 5000;

/** @param {string} id @param {AbortSignal} signal @param {(license: License) => void} drawHeading @returns {Live} */
export function watchLicense(id, signal, drawHeading) {
  const element = h('div', { class: 'slot' });
  /** @type {Follower|undefined} */
  let follower;
  let reads = 0;

  async function refresh() {
    const read = ++reads;
    try {
      /** @type {License} */
      const license = await call('GET', `/licenses/${id}`);
      const drawTab = await follower?.(license);
      if (read !== reads) return; // A newer read has begun, and this one may predate a change.
      fill(element);
      drawHeading(license);
      drawTab?.();
    } catch (failure) {
      if (read === reads) fill(element, errorNotice(failure, refresh), note('This page is out of date.'));
    }
  }

  async function refreshIfSeen() {
    if (!document.hidden && !document.querySelector('dialog')) await refresh();
  }

  async function poll() {
    if (signal.aborted) return;
    await refreshIfSeen();
    setTimeout(poll, REFRESH_MS);
  }

  setTimeout(poll, REFRESH_MS);
  document.addEventListener('visibilitychange', refreshIfSeen, { signal });
  return { element, refresh, follow: (tab) => (follower = tab) };
}
