import { is } from './errors.js';
import { drawn } from './tokens.js';

/** @import { Route } from './addresses.js' */
/** @import { Features } from './input.js' */
/** @import { Leases } from './leases.js' */

/**
 * @typedef {object} Figures
 * @property {number} seats
 * @property {number} used
 * @property {number} waiting Requests, not seats.
 * @property {number} overdraft Seats that may be granted beyond `seats`.
 * @property {number} reserved Free seats that are kept for groups.
 * @property {number} owed Free seats that are kept for a waiter who needs more.
 */

/**
 * @typedef {object} Teammate
 * @property {string} holder This is the holder's own claim, so show it as text.
 * @property {Date} since When it got its seat, or joined the queue.
 * @property {Features} features
 */

/**
 * The figures at the top are of the license's own seats. Holders are oldest first, and waiters are the first 100 in order.
 * @typedef {Figures & {features: Record<string, Figures>, holders: Teammate[], waiters: Teammate[]}} Pool
 */

/** @param {Leases} leases @param {AbortSignal} [signal] @returns {Promise<Pool>} */
export async function readPool(leases, signal) {
  const { body, service } = await readPage(leases, '', {
    signal, first: leases.lastService, goesOnAfter: (error) => is(error, 'invalid_credentials'),
  });
  /** @type {Teammate[]} */
  const holders = body.leases.map(teammate);
  // Later pages add only holders, and their cursors mean nothing to another service.
  for (let page = body; page.next_cursor; ) {
    page = (await readPage(leases, `&cursor=${encodeURIComponent(page.next_cursor)}`, { signal, only: service })).body;
    holders.push(...page.leases.map(teammate));
  }
  return {
    ...figures(body),
    features: Object.fromEntries(Object.entries(body.features ?? {}).map(([name, feature]) => [name, figures(feature)])),
    holders: holders.sort((a, b) => a.since.getTime() - b.since.getTime()),
    waiters: (body.waiters ?? []).map(teammate),
  };
}

/** @param {Leases} leases @param {string} query @param {Route} route */
const readPage = (leases, query, route) => leases.addresses.send(route, {
  method: 'GET', path: `/v1/pool?limit=1000${query}`, bearer: leases.bearer(), isComplete: (page) => Array.isArray(page.leases),
});

/** @param {Partial<Figures>} body @returns {Figures} */
const figures = ({ seats = 0, used = 0, waiting = 0, overdraft = 0, reserved = 0, owed = 0 }) =>
  ({ seats, used, waiting, overdraft, reserved, owed });

/** @param {{holder: string, acquired_at?: string, queued_at: string, features?: Features}} body @returns {Teammate} */
const teammate = ({ holder, acquired_at, queued_at, features }) =>
  ({ holder, since: new Date(acquired_at ?? queued_at), features: drawn(features) });
