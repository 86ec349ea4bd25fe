/** @import { SeatleaseError } from './errors.js' */
/** @import { State } from './plan.js' */
/** @import { Session } from './session.js' */
/** @import { Claims } from './tokens.js' */

/** A seat from `Client.acquire`. It is renewed in the background until it ends, and never keeps the process alive. */
export class HeldSeat {
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  /** @returns {State} */
  get state() {
    return this.#session.status().state;
  }

  /** True until the seat has ended, and so through the grace period too. */
  get held() {
    return this.state !== 'ended';
  }

  /** The verified claims of the latest lease. They outlast the seat, so look at `held` too. */
  get claims() {
    return /** @type {Claims} */ (this.#session.status().claims);
  }

  /** Why the seat has ended, or else why its latest request failed. @returns {SeatleaseError | undefined} */
  get error() {
    return this.#session.status().error;
  }

  /** Aborts when the seat is lost or closed, with `error` as its reason. @returns {AbortSignal} */
  get signal() {
    return this.#session.signal;
  }

  /**
   * Says that someone is using the application now. It makes no request, so it can be called at every keystroke.
   * From the first call on, the seat can end as idle. If the seat has ended, this throws the reason.
   */
  inUse() {
    if (!this.held) throw this.error;
    this.#session.recordUse();
  }

  /** Releases the seat, within 4 s. It never rejects, and can be called again. @returns {Promise<void>} */
  close() {
    return this.#session.close();
  }

  /** Closes the seat at the end of an `await using` block. @returns {Promise<void>} */
  [Symbol.asyncDispose]() {
    return this.close();
  }
}
