// A Seatlease client for Node 18 or later. docs/other-languages.md explains its rules.
import { createHash, createPublicKey, randomUUID, verify } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * @typedef {object} Options Times are in milliseconds.
 * @property {string} url
 * @property {string} key The license key.
 * @property {string} product
 * @property {string} holder
 * @property {string} publicKeys What `seatlease keys --pem` prints, built into the application.
 * @property {number} [patience] How long `acquire` keeps trying.
 * @property {number} [grace] How long a lapsed lease has to recover.
 * @property {number} [timeout] The limit on each request.
 *
 * @typedef {{sub: string, aud: string, nonce: string, iat: number, exp: number, entitlements: string[]}} Claims
 * @typedef {{path: string, secret: string, claims: Claims, lifetime: number, age: () => number}} Lease
 * @typedef {Error & {code?: string, retryAfter?: number}} Failure `code` is set if the service refused.
 */

// Any other answer, `busy` and `internal` included, says nothing about the license.
const REFUSALS = new Set([
  'invalid_request', 'idempotency_mismatch', 'invalid_credentials', 'license_suspended', 'license_expired',
  'wrong_product', 'not_found', 'no_seats', 'lease_lost', 'lease_revoked',
]);
const CLOCK_CHECK_MS = 100; // Timers stop while a machine sleeps, so every wait polls the clocks.

/** One seat. It emits `held` (Claims) for each token, `trouble` (Failure) for each transient failure, and `lapsed`. */
export class Seat extends EventEmitter {
  #options;
  #keys;
  #ended = new AbortController();
  #idempotencyKey = randomUUID();
  #failures = 0; // consecutive failed requests
  /** @type {Lease | undefined} */ #lease;
  /** @type {(() => number) | undefined} Counts down the acquire timeout or the grace period. */ #timeLeft;
  /** @type {Failure | undefined} */ #lastFailure;
  /** @type {Promise<void> | undefined} */ #running;

  /** Aborts when the seat is lost or closed. Its `reason` says why. */
  signal = this.#ended.signal;

  /** @param {Options} options */
  constructor({ patience = 30_000, grace = 30_000, timeout = 10_000, ...options }) {
    super();
    this.#options = { ...options, patience, grace, timeout, url: new URL(options.url).href.replace(/\/+$/, '') };
    this.#keys = parseKeys(options.publicKeys);
  }

  /** The verified claims, or undefined while no lease holds. */
  get claims() {
    return this.#leaseLeft() > 0 && !this.signal.aborted ? this.#lease?.claims : undefined;
  }

  /** Takes the seat and keeps it until `close`. @returns {Promise<void>} Rejects with a Failure. */
  acquire() {
    return new Promise((resolve, reject) => {
      if (this.#running || this.signal.aborted) throw new Error('a Seat can be acquired only once');
      this.once('held', () => resolve());
      this.signal.addEventListener('abort', () => reject(this.signal.reason));
      this.#running = this.#run();
    });
  }

  /** Releases the seat. It waits for a request in flight, which may still be granted a lease. */
  async close() {
    this.#ended.abort(new Error('the seat was closed'));
    await this.#running;
  }

  async #run() {
    this.#timeLeft = countdown(this.#options.patience);
    // The deadline has a timer of its own, because a slow request can hold the loop up.
    const timer = setInterval(() => this.#checkDeadline(), CLOCK_CHECK_MS);
    while (!this.signal.aborted) {
      const result = await this.#renew().catch((/** @type {Failure} */ failure) => failure);
      const wait = 'claims' in result ? this.#onLease(result) : this.#onFailure(result);
      for (const left = countdown(wait); left() > 0 && !this.signal.aborted; ) await sleep(Math.min(CLOCK_CHECK_MS, left()));
    }
    clearInterval(timer);
    // If this fails, the lease lapses by itself.
    if (this.#lease) await this.#send('DELETE', this.#lease.path, this.#lease.secret).catch(() => {});
  }

  #checkDeadline() {
    if (this.signal.aborted || this.#leaseLeft() > 0) return;
    if (!this.#timeLeft) {
      // The grace period starts now and not at the deadline, so that a laptop that wakes has all of it.
      this.#timeLeft = countdown(this.#options.grace);
      this.emit('lapsed');
    } else if (this.#timeLeft() <= 0) {
      const cause = this.#lastFailure;
      this.#ended.abort(new Error(`no lease in time: ${cause?.message ?? 'no answer'}`, { cause }));
    }
  }

  #leaseLeft() {
    return this.#lease ? Math.max(0, this.#lease.lifetime - this.#lease.age()) : 0;
  }

  /** @param {Lease} lease @returns {number} How long to wait. */
  #onLease(lease) {
    this.#lease = lease;
    this.#failures = 0;
    if (this.claims) {
      this.#timeLeft = this.#lastFailure = undefined;
      this.emit('held', lease.claims);
    }
    return Math.max(CLOCK_CHECK_MS, (lease.lifetime / 3) * (0.8 + 0.4 * Math.random()) - lease.age());
  }

  /** @param {Failure} failure @returns {number} How long to wait. */
  #onFailure(failure) {
    if (failure.code === 'lease_lost') {
      const wasHeartbeat = this.#lease !== undefined;
      this.#lease = undefined;
      this.#idempotencyKey = randomUUID(); // The old key would return the lease that has ended.
      if (wasHeartbeat) return 0;
    } else if (failure.code) {
      this.#ended.abort(failure);
    }
    if (!this.signal.aborted) this.emit('trouble', (this.#lastFailure = failure));
    // Several more tries must fit into the time that remains.
    const remaining = this.#timeLeft?.() ?? this.#leaseLeft() + this.#options.grace;
    const spread = Math.min(30_000, 2000 * 2 ** this.#failures++, remaining / 3);
    return Math.max(1000, failure.retryAfter ?? 0) + Math.random() * spread;
  }

  /**
   * Sends a heartbeat if there is a lease, even past its deadline: the service still counts
   * it during the skew, so a checkout could be refused on account of our own seat.
   * @returns {Promise<Lease>}
   */
  async #renew() {
    const { key, holder, product } = this.#options;
    const old = this.#lease;
    const request = { nonce: randomUUID(), kids: [...this.#keys.keys()] };
    const age = stopwatch(); // Start before sending, so that a slow answer cannot extend the lease.
    const answer = await (old
      ? this.#send('POST', `${old.path}/heartbeat`, old.secret, request)
      : this.#send('POST', '/v1/leases', key, { ...request, holder, product }, { 'Idempotency-Key': this.#idempotencyKey }));
    const claims = verifyToken(answer.token, this.#keys);
    if (claims.aud !== product) throw new Error('the token is for another product');
    if (claims.sub !== (old?.claims.sub ?? answer.id)) throw new Error('the token is for another lease');
    if (claims.nonce !== request.nonce) throw new Error('the token answers another request');
    const lifetime = (claims.exp - claims.iat) * 1000;
    return { path: `/v1/leases/${claims.sub}`, secret: old?.secret ?? answer.secret, claims, lifetime, age };
  }

  /** @param {string} method @param {string} path @param {string} bearer @param {object} [body] */
  async #send(method, path, bearer, body, headers = {}) {
    const response = await fetch(this.#options.url + path, {
      method,
      headers: { ...headers, Authorization: `Bearer ${bearer}`, 'Content-Type': 'application/json' },
      body: JSON.stringify(body),
      redirect: 'manual', // The service never redirects, so a redirect would lead to someone else.
      signal: AbortSignal.timeout(this.#options.timeout),
    }).catch((cause) => {
      // Wrap the error, because a timeout's own `code` would be mistaken for a refusal.
      throw new Error(`no answer: ${cause.cause?.message || cause.message}`, { cause });
    });
    /** @type {any} */
    const answer = await response.json().catch(() => undefined);
    if (response.status === 204 || (response.ok && typeof answer?.token === 'string')) return answer;
    const ours = response.headers.get('Content-Type')?.startsWith('application/problem+json');
    throw Object.assign(new Error((ours && answer?.detail) || `HTTP ${response.status}, but not from Seatlease`), {
      code: ours && REFUSALS.has(answer?.code) && response.status !== 408 ? answer.code : undefined, // A 408 only means a slow network.
      retryAfter: Number(response.headers.get('Retry-After')) * 1000 || 0,
    });
  }
}

/** Counts by the faster of two clocks: the monotonic one can stop in sleep, and the wall clock can be set back. */
function stopwatch() {
  const [monotonic, wall] = [performance.now(), Date.now()];
  let elapsed = 0;
  return () => (elapsed = Math.max(elapsed, performance.now() - monotonic, Date.now() - wall));
}

/** @param {number} duration */
function countdown(duration) {
  const elapsed = stopwatch();
  return () => duration - elapsed();
}

/** Maps each key's id, its RFC 7638 thumbprint, to the key. @param {string} pem */
function parseKeys(pem) {
  return new Map(pem.trim().replace(/^[ \t]+/gm, '').split(/(?=-----BEGIN)/).map((block) => {
    const key = createPublicKey(block);
    const { crv, kty, x, y } = key.export({ format: 'jwk' });
    if (crv !== 'P-256') throw new Error('a public key is not P-256');
    return [createHash('sha256').update(JSON.stringify({ crv, kty, x, y })).digest('base64url'), key];
  }));
}

/** @param {string} token @param {ReturnType<typeof parseKeys>} keys @returns {Claims} */
function verifyToken(token, keys) {
  const [header, payload = '', signature = ''] = token.split('.');
  const bytes = (/** @type {string} */ part) => Buffer.from(part, 'base64url');
  const { alg, kid } = JSON.parse(bytes(header).toString());
  const key = keys.get(kid);
  if (alg !== 'ES256' || !key) throw new Error('the token is not signed with ES256 by a trusted key');
  if (!verify('sha256', Buffer.from(`${header}.${payload}`), { key, dsaEncoding: 'ieee-p1363' }, bytes(signature))) {
    throw new Error("the token's signature is wrong");
  }
  return JSON.parse(bytes(payload).toString());
}
