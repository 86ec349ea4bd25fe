// The interface that came before Client, with the behaviour that its users rely on.
import { EventEmitter } from 'node:events';
import { keepAlive, onAbort } from './clock.js';
import { is, noLeaseInTime } from './errors.js';
import { Leases } from './leases.js';
import { MIN_PAUSE } from './pacing.js';
import { closedError, Session } from './session.js';

/** @import { SeatleaseError } from './errors.js' */
/** @import { Claims } from './tokens.js' */

/**
 * @typedef {object} SeatOptions Times are in milliseconds.
 * @property {string | URL} url
 * @property {string} key The license key.
 * @property {string} product
 * @property {string} holder
 * @property {string} publicKeys What `seatlease keys --pem` prints, built into the application.
 * @property {number} [patience] How long `acquire` keeps trying.
 * @property {number} [grace] How long a lapsed lease has to recover.
 * @property {number} [timeout] The limit on each request.
 */

/**
 * These end the seat even at a heartbeat. All else is retried, a bad token and a holder's cap included.
 * @param {SeatleaseError} error
 */
const isFinal = (error) =>
  is(error, 'invalid_request', 'invalid_credentials', 'wrong_product', 'not_found', 'no_seats') ||
  is(error, 'license_suspended', 'license_expired', 'lease_revoked');

/** Running out of patience is an error of its own, without a `code`. @param {SeatleaseError} latest */
const timeoutError = (latest) => noLeaseInTime(latest.kind, latest);

/**
 * One seat, which keeps the process alive until it ends. It emits `held` (Claims) for each token,
 * `trouble` (SeatleaseError) for each passing failure, and `lapsed`. New code should use `Client`.
 */
export class Seat extends EventEmitter {
  #leases;
  #settings;
  #ended = new AbortController();
  /** @type {Session | undefined} */ #session;

  /** @type {AbortSignal} Aborts when the seat is lost or closed. Its `reason` says why. */
  signal = this.#ended.signal;

  /** @param {SeatOptions} options */
  constructor({ url, key, product, holder, publicKeys, patience = 30_000, grace = 30_000, timeout = 10_000 }) {
    super();
    // Like fetch, it goes through a proxy only if Node has been told to.
    const env = process.env.NODE_USE_ENV_PROXY === '1' ? process.env : {};
    this.#leases = new Leases({ urls: new URL(url), key, product, holder, publicKeys }, env);
    // Even with no patience, it makes one try.
    this.#settings = { timeout: Math.max(patience, MIN_PAUSE), grace, requestTimeout: timeout, isFinal, timeoutError };
  }

  /** The verified claims, or undefined while no lease holds. @returns {Claims | undefined} */
  get claims() {
    const status = this.#session?.status();
    return status?.state === 'held' || status?.state === 'troubled' ? status.claims : undefined;
  }

  /** Takes the seat and keeps it until `close`. @returns {Promise<void>} */
  async acquire() {
    if (this.#session || this.signal.aborted) throw new Error('a Seat can be acquired only once');
    const session = (this.#session = new Session(this.#leases, this.#settings, {
      onToken: (claims) => this.emit('held', claims),
      onFailure: (error) => is(error, 'lease_lost') || this.emit('trouble', error),
      onChange: ({ state }) => state === 'lapsed' && this.emit('lapsed'),
    }));
    void keepAlive(session.done);
    onAbort(session.signal, () => this.#ended.abort(session.signal.reason));
    if (!(await session.acquired)) throw this.signal.reason;
  }

  /** Releases the seat. @returns {Promise<void>} */
  async close() {
    if (this.#session) await this.#session.close();
    else this.#ended.abort(closedError());
  }

  /** @returns {Promise<void>} */
  [Symbol.asyncDispose]() {
    return this.close();
  }
}
