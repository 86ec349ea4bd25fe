// What a seat knows, and what it decides from that: which request comes next, when, and whether it has ended.
// Nothing here sends a request or sets a timer.
import { refuserOf } from './addresses.js';
import { stopwatch } from './clock.js';
import {
  is, isFull, isLeaseOver, isLocalRefusal, isPassing, isSiteStopped, isVendorsWord, noLeaseInTime, SeatleaseError,
} from './errors.js';
import { Checkout } from './leases.js';
import { MIN_PAUSE, patience, queuePause, renewalPause, retryPause, tryTimeout } from './pacing.js';

/** @import { Service } from './addresses.js' */
/** @import { Features } from './input.js' */
/** @import { Lease, LeaseRef } from './leases.js' */
/** @import { Claims } from './tokens.js' */

/**
 * @typedef {'waiting' | 'held' | 'troubled' | 'lapsed' | 'ended'} State
 *
 * @typedef {object} Status
 * @property {State} state
 * @property {number} position The place in the queue, where 1 is next, or else 0.
 * @property {Claims | undefined} claims Of the latest lease.
 * @property {SeatleaseError | undefined} error The latest failure, or why the seat has ended.
 */

/**
 * @typedef {object} Settings
 * @property {number} grace
 * @property {Features} [features]
 * @property {boolean} [wait]
 * @property {number} [timeout] The limit on getting the first lease.
 * @property {number} [requestTimeout] Replaces the rule for the limit on each try.
 * @property {(error: SeatleaseError) => boolean} [isFinal] Replaces the rules for which failures end the seat.
 * @property {(latest: SeatleaseError) => SeatleaseError} [timeoutError] Replaces the latest failure as the error at `timeout`.
 */

/** How often a waiter tries to join a queue that does not answer, before it looks at every service again. */
const MAX_QUEUE_FAILURES = 3;

export class Plan {
  /** @type {Lease | undefined} What the service counts for us, which may be a place in the queue. */ lease;
  /** @type {Checkout} To be sent while there is no lease, or to move to another service. */ checkout;
  /** @type {LeaseRef[]} Leases that the seat has no more use for, to be released. */ abandoned = [];
  /** @type {SeatleaseError | undefined} From the latest request. */ error;
  /** @type {SeatleaseError | undefined} Why the seat has ended. */ ending;

  #settings;
  #addresses;
  #began = performance.now();
  #wasBusy = false;
  #failures = 0;
  /** @type {Lease | undefined} The latest lease that the application has had. */ #granted;
  /** @type {number | undefined} When the lapse was noticed, on the monotonic clock. */ #lapsedAt;
  /** @type {(() => number) | undefined} */ #sinceUse;
  #usedLately = false; // There has been a use that the service may not have heard of.

  /** @param {Settings} settings @param {{mayBeSeveral: boolean, knowsOtherThan(service: Service): boolean}} addresses */
  constructor(settings, addresses) {
    this.#settings = settings;
    this.#addresses = addresses;
    this.checkout = this.#newCheckout();
  }

  /** Looks at the clocks, which may start the grace period or end the seat. @returns {Status} */
  status() {
    if (this.timeLeft() <= 0) this.ending ??= this.#outOfTime();
    const state = this.#state();
    const position = state === 'waiting' ? (this.lease?.position ?? 0) : 0;
    return { state, position, claims: this.#granted?.claims, error: this.ending ?? this.error };
  }

  /** The time until the limit on acquiring, the lease's deadline or the end of the grace period, whichever is next. */
  timeLeft() {
    const { timeout, wait, grace } = this.#settings;
    if (!this.#granted) return (timeout ?? (wait ? Infinity : patience(this.#wasBusy))) - (performance.now() - this.#began);
    const left = this.#granted.left();
    if (left > 0) return left;
    // The grace period starts now and not at the deadline, so that a laptop that wakes has all of it.
    this.#lapsedAt ??= performance.now();
    return grace - (performance.now() - this.#lapsedAt);
  }

  tryTimeout() {
    return this.#settings.requestTimeout ?? tryTimeout(this.#granted?.left() ?? 0);
  }

  recordUse() {
    this.#sinceUse = stopwatch();
    this.#usedLately = true;
  }

  /** What the heartbeat that is about to be sent says of idleness, in seconds. */
  reportIdleness() {
    // After a failure, the service may have acted on an older report whose answer was lost, so a use since then is still news.
    if (!this.error) this.#usedLately = false;
    return Math.floor((this.#sinceUse?.() ?? 0) / 1000);
  }

  /**
   * Whether a heartbeat's failure is reason to try the other services.
   * @param {Lease} lease @param {SeatleaseError} error
   */
  shouldMove(lease, error) {
    return (isSiteStopped(error) || (isPassing(error) && lease.left() === 0)) && this.#addresses.knowsOtherThan(lease.service);
  }

  /** @param {Lease} lease @param {boolean} isNew Whether it is from a checkout. @returns {number} How long to wait. */
  onLease(lease, isNew) {
    const scatter = isNew || Boolean(this.error);
    if (isNew && this.lease) this.abandoned.push(this.lease);
    [this.lease, this.error, this.#failures] = [lease, undefined, 0];
    if (!lease.claims) {
      this.error = new SeatleaseError('no_seats', `every seat is taken, and this is number ${lease.position} in the queue`);
    } else if (lease.left() > 0) {
      [this.#granted, this.#lapsedAt] = [lease, undefined];
    }
    if (isNew) this.renewCheckout();
    return lease.claims ? renewalPause(lease, scatter) : queuePause(lease, lease.left());
  }

  /** @param {SeatleaseError} error @returns {number} How long to wait. */
  onFailure(error) {
    const { lease } = this;
    this.error = error;
    this.#wasBusy ||= error.busy;
    this.#failures++;
    if (is(error, 'lease_lost') || (is(error, 'lease_idle') && (this.#usedLately || !this.#granted))) {
      this.#startAgain();
      return lease ? 0 : MIN_PAUSE;
    }
    const pause = this.#settings.wait && !this.#granted ? this.#keepWaiting(error) : undefined;
    if (pause !== undefined) return pause;
    this.ending ??= this.#endingFor(error);
    if (isLeaseOver(error)) this.lease = undefined;
    if (!this.#granted) return retryPause(error, this.#failures, { left: lease?.left() || undefined, lifetime: lease?.lifetime });
    const left = this.timeLeft();
    const untilEnd = this.#granted.left() > 0 ? left + this.#settings.grace : left;
    return retryPause(error, this.#failures, { left, lifetime: this.#granted.lifetime, untilEnd });
  }

  /** Draws a new idempotency key, because the old one would give the old lease. @param {Service} [queueAt] */
  renewCheckout(queueAt) {
    this.abandoned.push(...this.checkout.untrusted);
    this.checkout = this.#newCheckout(queueAt);
  }

  /** @param {Service} [queueAt] */
  #newCheckout(queueAt) {
    // A waiter looks for a free seat at every service before it joins a queue. A lapsed seat has no time for one.
    const wait = Boolean(this.#settings.wait) && !this.#granted && (Boolean(queueAt) || !this.#addresses.mayBeSeveral);
    return new Checkout(this.#settings.features, wait, queueAt);
  }

  #startAgain() {
    this.lease = undefined;
    this.#granted &&= { ...this.#granted, left: () => 0 };
    this.renewCheckout();
  }

  /** @param {SeatleaseError} error @returns {number | undefined} How long to wait, if the failure is part of waiting. */
  #keepWaiting(error) {
    const { lease, checkout } = this;
    if (lease) {
      if (!this.shouldMove(lease, error)) return undefined;
      this.abandoned.push(lease);
      this.#startAgain();
      return 0;
    }
    if (is(error, 'no_seats') && !checkout.wait) {
      this.#failures = 0;
      this.renewCheckout(refuserOf(error));
      return 0;
    }
    const leavesQueue = checkout.queueAt && (isLocalRefusal(error) || (isPassing(error) && this.#failures >= MAX_QUEUE_FAILURES));
    if (leavesQueue) this.renewCheckout();
    if (!isFull(error)) return leavesQueue && isLocalRefusal(error) ? MIN_PAUSE : undefined;
    this.#failures = 0;
    return queuePause(error);
  }

  /** @param {SeatleaseError} error @returns {SeatleaseError | undefined} Why the seat ends, if this failure ends it. */
  #endingFor(error) {
    if (this.#settings.isFinal) return this.#settings.isFinal(error) ? error : undefined;
    if (isVendorsWord(error) || is(error, 'lease_idle')) return error;
    // A bad token says nothing about the license, once a good one has shown that the built-in keys are right.
    const isWorthRetrying = this.#granted ? this.lease || isPassing(error) : is(error, 'unavailable');
    if (!isWorthRetrying) return error;
    const claims = this.#granted?.left() === 0 ? this.#granted.claims : undefined;
    // A second's difference is allowed, because `iat` and the lifetime are each rounded down.
    const endedBy = (/** @type {number | undefined} */ expiry) => claims && expiry && expiry - claims.exp <= 1;
    if (endedBy(claims?.license_exp)) return new SeatleaseError('license_expired', 'the license has expired', { cause: error });
    if (endedBy(claims?.features_exp)) return new SeatleaseError('feature_not_licensed', 'a feature has expired', { cause: error });
    return undefined;
  }

  #outOfTime() {
    if (this.#granted) return noLeaseInTime('lapsed', this.error);
    if (!this.error) return noLeaseInTime('unavailable');
    return this.#settings.timeoutError?.(this.error) ?? this.error;
  }

  /** @returns {State} */
  #state() {
    if (this.ending) return 'ended';
    if (!this.#granted) return 'waiting';
    if (this.#granted.left() === 0) return 'lapsed';
    return this.error ? 'troubled' : 'held';
  }
}
