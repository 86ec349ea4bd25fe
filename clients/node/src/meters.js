import { randomUUID } from 'node:crypto';
import { balanceFrom } from './answers.js';
import { sleep, stopwatch, within } from './clock.js';
import { asError, is } from './errors.js';
import { checkTimeout, demand } from './input.js';
import { patience, retryPause } from './pacing.js';

/** @import { Request } from './addresses.js' */
/** @import { Balance, SeatleaseError } from './errors.js' */
/** @import { Leases } from './leases.js' */

/**
 * @typedef {object} ChargeOptions
 * @property {string} [dedupeKey] Names the work. The same work again within the meter's window is not charged.
 * @property {number} [costMicros] What the work cost the vendor, for the meter's totals.
 * @property {string} [idempotencyKey] 16 or more random characters, to be able to repeat a charge that ended in `unavailable`.
 * @property {number} [timeout] How many milliseconds to keep trying.
 * @property {AbortSignal} [signal]
 */

/** @typedef {Balance & {charged: number, duplicate: boolean}} Receipt A charge, and the balance that it left. */

/** @param {Leases} leases @param {string} meter @param {AbortSignal} [signal] */
export async function readBalance(leases, meter, signal) {
  return balanceFrom(await ask(leases, { method: 'GET', path: pathOf(meter) }, signal));
}

/** @param {Leases} leases @param {string} meter @param {number} amount @param {ChargeOptions} options @returns {Promise<Receipt>} */
export async function charge(leases, meter, amount, { dedupeKey, costMicros, idempotencyKey, timeout, signal }) {
  demand(Number.isSafeInteger(amount), 'amount must be a whole number of credits');
  demand(!idempotencyKey || /^[ -~]+$/.test(idempotencyKey), 'idempotencyKey must be printable ASCII');
  checkTimeout(timeout);
  const body = { amount, dedupe_key: dedupeKey, cost_micros: costMicros };
  const request = { method: 'POST', path: `${pathOf(meter)}/usage`, body, idempotencyKey: idempotencyKey || randomUUID() };
  const elapsed = stopwatch();
  let wasBusy = false;
  return within(() => (timeout ?? patience(wasBusy)) - elapsed(), signal, async (limit) => {
    /** @type {SeatleaseError | undefined} */
    let latest;
    for (let failures = 1; ; failures++) {
      try {
        const receipt = await ask(leases, request, limit);
        return { charged: receipt.charged, duplicate: Boolean(receipt.duplicate), ...balanceFrom(receipt) };
      } catch (thrown) {
        if (limit.aborted) throw latest ?? thrown;
        latest = asError(thrown);
        if (!is(latest, 'unavailable')) throw latest;
        wasBusy ||= latest.busy;
        await sleep(retryPause(latest, failures), limit);
      }
    }
  });
}

/** @param {Leases} leases @param {Omit<Request, 'bearer'>} request @param {AbortSignal} [signal] */
async function ask(leases, request, signal) {
  // A site has no meters, whereas the vendor's not_found is about the meter's name.
  const goesOnAfter = (/** @type {SeatleaseError} */ error) =>
    is(error, 'invalid_credentials') || (is(error, 'not_found') && Boolean(error.site));
  const isComplete = (/** @type {Partial<Balance>} */ body) => typeof body.available === 'number';
  return (await leases.addresses.send({ signal, goesOnAfter }, { ...request, bearer: leases.bearer(), isComplete })).body;
}

/** @param {string} meter */
function pathOf(meter) {
  demand(typeof meter === 'string' && meter !== '', 'the meter has no name');
  return `/v1/meters/${encodeURIComponent(meter)}`;
}
