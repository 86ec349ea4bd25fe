// All times are in milliseconds. Only keepAlive holds the process open; no other timer or socket of this package does.

/** Timers stop while a machine sleeps, so no wait trusts one for longer than this. */
export const CLOCK_CHECK = 500;

/** Counts by the faster of two clocks: the monotonic one can stop in sleep, and the wall clock can be set back. */
export function stopwatch() {
  const [monotonic, wall] = [performance.now(), Date.now()];
  let elapsed = 0;
  return () => (elapsed = Math.max(elapsed, performance.now() - monotonic, Date.now() - wall));
}

/**
 * Calls back when `left` says that no time is left.
 * @param {() => number} left @param {() => void} callback @returns {() => void} Cancels it.
 */
export function alarm(left, callback) {
  /** @type {NodeJS.Timeout} */
  let timer;
  const set = () => {
    timer = setTimeout(() => (left() > 0 ? set() : callback()), Math.max(1, Math.min(CLOCK_CHECK, left()))).unref();
  };
  set();
  return () => clearTimeout(timer);
}

/** @param {number} duration */
export function countdown(duration) {
  const elapsed = stopwatch();
  return () => duration - elapsed();
}

/**
 * Calls back when a signal aborts, or at once if it has.
 * @param {AbortSignal | undefined} signal @param {() => void} callback
 */
export function onAbort(signal, callback) {
  if (signal?.aborted) callback();
  else signal?.addEventListener('abort', callback);
  return () => signal?.removeEventListener('abort', callback);
}

/**
 * Runs work with a signal that aborts when no time is left, or when the outer signal does.
 * @template T @param {() => number} left @param {AbortSignal | undefined} outer @param {(signal: AbortSignal) => Promise<T>} work
 */
export async function within(left, outer, work) {
  const limit = new AbortController();
  const cancel = alarm(left, () => limit.abort(new Error('the request timed out')));
  const unlisten = onAbort(outer, () => limit.abort(outer?.reason));
  try {
    return await work(limit.signal);
  } finally {
    cancel();
    unlisten();
  }
}

/** Returns early if the signal aborts. @param {number} duration @param {AbortSignal} signal @returns {Promise<void>} */
export const sleep = (duration, signal) =>
  within(countdown(duration), signal, (over) => new Promise((resolve) => onAbort(over, () => resolve())));

/**
 * Holds the process open until a promise settles, because someone awaits it.
 * @template T @param {Promise<T>} promise
 */
export function keepAlive(promise) {
  const timer = setInterval(() => {}, 3_600_000);
  return promise.finally(() => clearInterval(timer));
}
