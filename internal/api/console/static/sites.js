// The sites to which a vendor has lent seats of a license.

import { call } from './api.js';
import { h, userText } from './dom.js';
import { DEFAULT } from './features.js';
import { count, moment, number, secondsSince, since } from './format.js';
import { badge, card, note, table } from './widgets.js';

/**
 * @typedef {import('./api.js').License} License
 * @typedef {import('./dom.js').Child} Child
 *
 * @typedef {object} Site
 * @property {string} name
 * @property {Record<string, number>} features Its share: the seats of its latest certificate.
 * @property {string} expires_at When that certificate ends.
 * @property {Record<string, number>} lent The most that any of its unexpired certificates gives.
 * @property {string} lent_until
 * @property {string|null} last_seen_at
 * @property {number} [lasts_seconds] Left out for an offline site.
 * @property {boolean} [ended]
 */

/** A site cannot lend to another, so it is not asked. @param {License} license @returns {Promise<Site[]>} */
export async function readSites(license) {
  if (license.certificate) return [];
  /** @type {{sites: Site[]}} */
  const { sites } = await call('GET', `/licenses/${license.id}/sites`);
  return sites;
}

/** @param {Record<string, number>} seats By feature. @param {License} license @returns {Child[]} */
const seatsByFeature = (seats, license) => Object.entries(seats).map(([name, n]) =>
  (name === DEFAULT && !license.features ? count(n, 'seat') : h('span', { class: 'chip' }, userText(`${name} × ${number(n)}`))));

/** @param {Site} site @returns {Child} */
function stateBadge(site) {
  if (site.ended) return badge('Ended', 'plain');
  return secondsSince(site.expires_at) >= 0 && badge('Certificate ended', 'bad');
}

/** @param {Site} site @returns {Child} */
function lastSeen(site) {
  if (site.last_seen_at) return since(site.last_seen_at, ' ago');
  return site.lasts_seconds ? 'Never' : '—';
}

/** @param {Site} site @param {License} license @returns {(Child|Child[])[]} */
const row = (site, license) => [
  [userText(site.name), stateBadge(site), note(site.lasts_seconds ? 'Connected' : 'Offline')],
  seatsByFeature(site.features, license),
  Object.keys(site.lent).length > 0
    ? [...seatsByFeature(site.lent, license), note('Until ', h('time', { datetime: site.lent_until }, moment(site.lent_until)))]
    : 'None',
  lastSeen(site),
];

/** @param {Site[]} sites @param {License} license @returns {HTMLElement} */
export const sitesCard = (sites, license) =>
  card('Sites', note('Lent seats are counted until their certificate ends'), h('div', { class: 'sites' },
    table(['Site', 'Share', 'Counted as lent', 'Last seen'], sites.map((site) => row(site, license)))));
