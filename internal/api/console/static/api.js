// The administrators' API, and the token that is sent to it.

/**
 * @typedef {{name: string, role: 'viewer'|'manager'|'admin', license?: string}} Me
 *
 * @typedef {object} Feature One kind of seat. A license has the same figures for its own seats.
 * @property {number} seats
 * @property {number} used
 * @property {number} waiting
 * @property {number} [lent] Seats that sites have, and that cannot be taken here.
 * @property {number} [overdraft]
 * @property {number} [overdraft_used] How many of the used seats are overdraft.
 * @property {number} [reserved] Free seats that are kept for groups.
 * @property {number} [owed] Free seats that are kept for a waiter.
 * @property {string|null} [expires_at]
 *
 * @typedef {{site: string, expires_at: string, vendor_url?: string, warning?: string}} Certificate An offline site's has no vendor_url.
 *
 * @typedef {Feature & LicenseFields} License
 * @typedef {object} LicenseFields
 * @property {string} id
 * @property {string} [reference]
 * @property {string} product
 * @property {string} name
 * @property {Record<string, Feature>} [features]
 * @property {Certificate} [certificate] Only at a site.
 * @property {'active'|'suspended'} status
 * @property {string|null} expires_at
 * @property {number} ttl_seconds
 * @property {number} skew_seconds
 * @property {'lease'|'holder'} count_by
 * @property {number} max_per_holder
 * @property {number} max_borrow_seconds
 * @property {boolean} early_return
 * @property {string[]} entitlements
 * @property {Record<string, string>} metadata
 * @property {string|null} last_used_at
 *
 * @typedef {{features?: Record<string, number>, group?: string}} Drawn What a lease holds or waits for.
 * @typedef {{name: string, holders: string[], reserve?: Record<string, number>, max?: Record<string, number>, max_borrow_seconds?: number}} Group
 * @typedef {{groups: Group[], idle_seconds?: number}} Rules
 *
 * @typedef {{me: Me, signal: AbortSignal}} PageContext The signal aborts when the user leaves the page.
 * @typedef {PageContext & {license: License}} LicenseContext
 */

const TOKEN_KEY = 'seatlease-token';
const REQUEST_TIMEOUT_MS = 35_000; // API Gateway gives up after 30 s, and its answer should come first.

export const session = {
  isOpen: () => sessionStorage.getItem(TOKEN_KEY) !== null,
  /** @param {string} token */
  open: (token) => sessionStorage.setItem(TOKEN_KEY, token),
  close: () => sessionStorage.removeItem(TOKEN_KEY),
};

/** A request that failed, with a message for people. */
export class Failure extends Error {
  /** @param {string} message @param {string} [code] @param {string} [requestID] */
  constructor(message, code, requestID) {
    super(message);
    this.code = code;
    this.requestID = requestID;
  }
}

/** These replace the service's messages, which are written for applications. @type {Record<string, string>} */
const MESSAGES = {
  invalid_credentials: 'This token is not valid. It may be mistyped or revoked, or be a license key.',
  internal: 'The service failed. Try again, and if it goes on, give its operator the request id.',
  busy: 'The service is busy. Try again in a moment.',
};

let clockOffset = 0;

/** The time on the service's clock, which is the one that leases lapse by. */
export const now = () => Date.now() + clockOffset;

/**
 * @param {string} method
 * @param {string} path Under /v1/admin.
 * @param {object} [body]
 * @param {string|null} [token]
 */
async function send(method, path, body, token = sessionStorage.getItem(TOKEN_KEY)) {
  const response = await fetch(`../v1/admin${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  }).catch(() => {
    throw new Failure('The service cannot be reached. Check your connection, and try again.');
  });
  clockOffset = Date.parse(response.headers.get('Date') ?? '') - Date.now() || 0;
  if (response.ok) return response;

  if (response.headers.get('Content-Type') !== 'application/problem+json') {
    throw new Failure(`Something in front of the service answered with status ${response.status}. Try again.`);
  }
  /** @type {{code: string, detail: string, request_id: string}} */
  const { code, detail, request_id } = await response.json();
  if (code === 'invalid_credentials' && session.isOpen()) dispatchEvent(new Event('tokenrefused'));
  throw new Failure(MESSAGES[code] ?? detail, code, response.status >= 500 ? request_id : undefined);
}

/**
 * @template T
 * @param {string} method @param {string} path @param {object} [body]
 * @returns {Promise<T>}
 */
export async function call(method, path, body) {
  const response = await send(method, path, body);
  return response.status === 204 ? undefined : response.json();
}

/**
 * If a license has the reference already, the service returns that one unchanged, and `created` is false.
 * @param {Partial<License>} terms
 * @returns {Promise<{license: License, created: boolean}>}
 */
export async function createLicense(terms) {
  const response = await send('POST', '/licenses', terms);
  return { license: await response.json(), created: response.status === 201 };
}

/** @param {string} path */
export const fetchFile = async (path) => (await send('GET', path)).blob();

/** Keeps a token, if the service accepts it. @param {string} token */
export async function signIn(token) {
  if (/[^ -~]/.test(token)) throw new Failure(MESSAGES.invalid_credentials); // fetch would refuse such a header.
  await send('GET', '/me', undefined, token);
  session.open(token);
}

/** The query for one page of a list. @param {number} limit @param {string} [cursor] */
export const pageQuery = (limit, cursor) => new URLSearchParams({ limit: String(limit), ...(cursor && { cursor }) });
