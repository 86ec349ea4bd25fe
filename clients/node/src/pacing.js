// How long to wait, and for how long to try. All times are in milliseconds.

/** @import { SeatleaseError } from './errors.js' */

export const MIN_PAUSE = 200;
export const TRY_TIMEOUT = 10_000;

/** @param {number} low @param {number} high */
const between = (low, high) => low + Math.random() * (high - low);

/** How long to retry, if the caller has not said. @param {boolean} wasBusy */
export const patience = (wasBusy) => (wasBusy ? 120_000 : 10_000);

/** Leaves time for more tries before a lease's deadline. @param {number} leaseLeft */
export const tryTimeout = (leaseLeft) => (leaseLeft > 0 ? Math.min(TRY_TIMEOUT, Math.max(1000, leaseLeft / 3)) : TRY_TIMEOUT);

/** The part of Retry-After that counts. @param {{retryAfter: number, busy?: boolean}} answer */
export const askedPause = ({ retryAfter, busy }) => Math.min(300_000, retryAfter || (busy ? 5000 : 0));

/**
 * With `scatter`, clients that started or recovered together do not go on renewing together.
 * @param {{lifetime: number, left: () => number}} lease @param {boolean} scatter
 */
export function renewalPause({ lifetime, left }, scatter) {
  const due = (lifetime / 3) * (scatter ? between(0.1, 1) : between(0.9, 1.1));
  return Math.max(MIN_PAUSE, due - (lifetime - left()));
}

/** How long until a waiter asks again. @param {{retryAfter: number}} answer @param {number} [placeLeft] */
export const queuePause = (answer, placeLeft = Infinity) =>
  Math.max(MIN_PAUSE, Math.min(Math.max(1000, askedPause(answer)) * between(1, 1.2), placeLeft / 2));

/**
 * The back-off, which is cut short if a seat or a place in the queue would be lost for it.
 * @param {SeatleaseError} error
 * @param {number} failures How many there have been in a row.
 * @param {object} [limits]
 * @param {number} [limits.left] Until the deadline, or else the end of the grace period or of the place.
 * @param {number} [limits.lifetime] Of the lease.
 * @param {number} [limits.untilEnd] Until the end of the grace period.
 */
export function retryPause(error, failures, { left = Infinity, lifetime = Infinity, untilEnd = Infinity } = {}) {
  const backoff = 1000 + between(0, Math.min(30_000, 1000 * 2 ** failures));
  const pause = askedPause(error) + Math.max(MIN_PAUSE, Math.min(backoff, left * between(1 / 6, 1 / 3), (lifetime * 2) / 3));
  return pause < untilEnd ? pause : Math.max(MIN_PAUSE, (untilEnd * 2) / 3);
}
