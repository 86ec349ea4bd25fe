import assert from 'node:assert/strict';
import { test } from 'node:test';
import { retryAfterOf } from '../src/answers.js';
import { SeatleaseError } from '../src/errors.js';
import { renewalPause, retryPause } from '../src/pacing.js';
import { Plan } from '../src/plan.js';

/** The pauses for the lowest and the highest random number. @param {import('node:test').TestContext} t @param {() => number} pause */
function range(t, pause) {
  return [0, 1].map((random) => {
    const { mock } = t.mock.method(Math, 'random', () => random);
    const rounded = Math.round(pause());
    mock.restore();
    return rounded;
  });
}

const failure = (details = {}) => new SeatleaseError('unavailable', 'no answer', details);

test('the back-off doubles up to 30 s', (t) => {
  assert.deepEqual(range(t, () => retryPause(failure(), 1)), [1000, 3000]);
  assert.deepEqual(range(t, () => retryPause(failure(), 3)), [1000, 9000]);
  assert.deepEqual(range(t, () => retryPause(failure(), 5000)), [1000, 31_000]);
});

test('Retry-After counts up to 5 minutes, and busy without it means 5 s', (t) => {
  assert.deepEqual(range(t, () => retryPause(failure({ retryAfter: 3_600_000 }), 1)), [301_000, 303_000]);
  assert.deepEqual(range(t, () => retryPause(failure({ busy: true }), 1)), [6000, 8000]);
});

test('the back-off is cut short to save the seat', (t) => {
  assert.deepEqual(range(t, () => retryPause(failure(), 9, { left: 3000 })), [500, 1000]);
  assert.deepEqual(range(t, () => retryPause(failure(), 9, { left: 60 })), [200, 200]);
  assert.deepEqual(range(t, () => retryPause(failure(), 9, { lifetime: 3000 })), [1000, 2000]);
  assert.deepEqual(range(t, () => retryPause(failure({ retryAfter: 60_000 }), 1, { untilEnd: 9000 })), [6000, 6000]);
});

test('a waiter that gives up on a queue still obeys Retry-After', () => {
  const plan = new Plan({ grace: 0, wait: true }, { mayBeSeveral: true, knowsOtherThan: () => true });
  plan.renewCheckout({ name: 'site', url: 'http://127.0.0.1' });
  const pauses = [1, 2, 3].map(() => plan.onFailure(failure({ retryAfter: 60_000 })));
  assert.equal(plan.checkout.queueAt, undefined);
  assert.ok(Math.min(...pauses) >= 61_000, `${pauses}`);
});

test('a heartbeat is due after a third of the lifetime, or anywhere in it at first', (t) => {
  const lease = { lifetime: 180_000, left: () => 180_000 };
  assert.deepEqual(range(t, () => renewalPause(lease, false)), [54_000, 66_000]);
  assert.deepEqual(range(t, () => renewalPause(lease, true)), [6000, 60_000]);
});

test("a date in Retry-After is compared with the answer's own", () => {
  const asked = (/** @type {string} */ value) =>
    retryAfterOf({ status: 503, body: '', headers: { 'retry-after': value, date: 'Mon, 01 Jan 2001 00:00:00 GMT' } });
  assert.deepEqual(['7', 'Mon, 01 Jan 2001 00:00:09 GMT', 'soon'].map(asked), [7000, 9000, 0]);
});
