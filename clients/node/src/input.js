// Takes input as people type it, and names what is wrong with the rest.
import { hostname, userInfo } from 'node:os';
import { SeatleaseError } from './errors.js';

/** @typedef {Readonly<Record<string, number>>} Features How many seats of each feature, by name. */

/** @param {unknown} condition @param {string} message @returns {asserts condition} */
export function demand(condition, message) {
  if (!condition) throw new SeatleaseError('invalid_request', message);
}

/** @param {string} typed */
export function cleanKey(typed) {
  const key = String(typed ?? '')
    .replace(/[\p{White_Space}\p{Dash}\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, '')
    .toLowerCase()
    .replaceAll('o', '0')
    .replace(/[il]/g, '1');
  if (/^[0-9a-hjkmnp-tv-z]+$/.test(key)) return key;
  const message = key ? 'the license key has a character that no key has' : 'the license key is empty';
  throw new SeatleaseError('invalid_credentials', message, { code: 'invalid_credentials' });
}

/** @param {string | URL | readonly (string | URL)[]} typed */
export function cleanUrls(typed) {
  const urls = [typed ?? []].flat().map((item) => {
    const text = String(item).trim();
    const shown = text.replace(/.*@/s, '...@'); // What comes before an @ may be a password.
    demand(/^https?:\/\//i.test(text) && URL.canParse(text), `the address "${shown}" must be a URL that starts with https:// or http://`);
    const url = new URL(text);
    demand(!url.username && !url.password && !url.search && !url.hash, `the address of ${url.host} must have no user, query or fragment`);
    return url.origin + url.pathname.replace(/\/+$/, '');
  });
  demand(urls.length > 0, "urls must have the service's address");
  return [...new Set(urls)];
}

/** @param {Features} [typed] @returns {Features | undefined} Undefined if none is named. */
export function cleanFeatures(typed = {}) {
  demand(typed && typeof typed === 'object' && !(Symbol.iterator in typed), 'features must be an object such as { solver: 1 }');
  const features = new Map();
  for (const [spelled, seats] of Object.entries(typed)) {
    const name = spelled.trim().toLowerCase();
    demand(Number.isInteger(seats) && seats > 0, `features must ask for a whole number of seats of "${name}", from 1 up`);
    demand(!features.has(name), `features names "${name}" twice; letter case makes no difference`);
    features.set(name, seats);
  }
  return features.size > 0 ? Object.fromEntries(features) : undefined;
}

/** @param {string | undefined} typed */
export function cleanBuildDate(typed) {
  if (typed === undefined) return undefined;
  const date = String(typed).trim();
  demand(new Date(date).toJSON()?.slice(0, 10) === date, `buildDate must be a date such as 2026-12-31, not "${date}"`);
  return date;
}

/**
 * Zero is refused because some libraries read it as no limit, and here no request would be sent.
 * @param {number} [timeout]
 */
export function checkTimeout(timeout) {
  demand(timeout === undefined || (typeof timeout === 'number' && timeout > 0), 'timeout must be a number of milliseconds above 0');
}

export function defaultHolder() {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    return `${process.getuid?.() ?? 'user'}@${hostname()}`; // A container's user may have no name.
  }
}
