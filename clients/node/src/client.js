import { keepAlive, onAbort } from './clock.js';
import { HeldSeat } from './held-seat.js';
import { checkTimeout, cleanFeatures, demand } from './input.js';
import { Leases } from './leases.js';
import { charge, readBalance } from './meters.js';
import { readPool } from './pool.js';
import { Session } from './session.js';

/** @import { Balance } from './errors.js' */
/** @import { Features } from './input.js' */
/** @import { ChargeOptions, Receipt } from './meters.js' */
/** @import { Status } from './plan.js' */
/** @import { Pool } from './pool.js' */

/**
 * @typedef {object} ClientOptions
 * @property {string | URL | readonly (string | URL)[]} urls The service's address, or several in order of preference.
 * @property {string} publicKeys What `seatlease keys --pem` prints, built into the application.
 * @property {string} product
 * @property {string} key The license key, as the user typed it.
 * @property {string} [holder] The name that teammates see. The default is `user@host`.
 * @property {number} [grace] How many milliseconds a lapsed lease has to recover. The default is 30,000.
 * @property {string} [buildDate] When this version was released, such as `2026-12-31`.
 * @property {(status: Status) => unknown} [onChange] Hears of each change of a seat's state, place or entitlements, in order.
 */

/**
 * @typedef {object} AcquireOptions
 * @property {Features} [features] All of these are drawn, or none. The default is one of the license's own seats.
 * @property {boolean} [wait] Whether to join the queue if the pool is full.
 * @property {number} [timeout] How many milliseconds to keep trying or waiting.
 * @property {AbortSignal} [signal] Gives up acquiring. It has no hold on a seat that has been returned.
 */

/** One license at one service, or at several. It keeps nothing open, and needs no closing. */
export class Client {
  #leases;
  #grace;
  #onChange;

  /** @param {ClientOptions} options */
  constructor(options) {
    demand(options, 'a Client needs urls, publicKeys, product and key');
    const { grace = 30_000, onChange } = options;
    demand(typeof grace === 'number' && grace >= 0, 'grace must be a number of milliseconds, from 0 up');
    demand(onChange === undefined || typeof onChange === 'function', 'onChange must be a function');
    this.#leases = new Leases(options, process.env);
    this.#grace = grace;
    this.#onChange = onChange;
  }

  /**
   * Takes a seat of its own, and keeps it until it is closed or lost.
   * @param {AcquireOptions} [options] @returns {Promise<HeldSeat>}
   */
  acquire({ features, wait, timeout, signal } = {}) {
    return call(signal, async () => {
      checkTimeout(timeout);
      const settings = { features: cleanFeatures(features), wait, timeout, grace: this.#grace };
      const session = new Session(this.#leases, settings, { onChange: this.#onChange });
      const unlisten = onAbort(signal, () => session.close());
      const held = await session.acquired;
      unlisten();
      if (held && !signal?.aborted) return new HeldSeat(session);
      await session.done;
      throw session.signal.reason;
    });
  }

  /**
   * Says who holds the seats, and who waits. It does not retry.
   * @param {{signal?: AbortSignal}} [options] @returns {Promise<Pool>}
   */
  pool({ signal } = {}) {
    return call(signal, () => readPool(this.#leases, signal));
  }

  /**
   * Spends credits, all or nothing. It retries as `acquire` does, and counts once.
   * @param {string} meter @param {number} amount @param {ChargeOptions} [options] @returns {Promise<Receipt>}
   */
  charge(meter, amount, options = {}) {
    return call(options.signal, () => charge(this.#leases, meter, amount, options));
  }

  /**
   * Reads a meter's credits. It does not retry.
   * @param {string} meter @param {{signal?: AbortSignal}} [options] @returns {Promise<Balance>}
   */
  balance(meter, { signal } = {}) {
    return call(signal, () => readBalance(this.#leases, meter, signal));
  }
}

/**
 * Keeps the process alive during a call, and rejects with the signal's reason if it aborts, as fetch does.
 * @template T @param {AbortSignal | undefined} signal @param {() => Promise<T>} work
 */
async function call(signal, work) {
  demand(signal === undefined || typeof signal?.throwIfAborted === 'function', 'signal must be an AbortSignal');
  signal?.throwIfAborted();
  try {
    return await keepAlive(work());
  } catch (error) {
    throw signal?.aborted ? signal.reason : error;
  }
}
