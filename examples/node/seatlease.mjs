// Do not copy this file: it is only for programs that import it from here. The client is the package in
// clients/node, whose README says how to install it. Then write `import { Seat } from 'seatlease'`.
export { Seat } from '../../clients/node/src/index.js';

/** @typedef {import('../../clients/node/src/index.js').Claims} Claims */
/** @typedef {import('../../clients/node/src/index.js').SeatOptions} Options */
/** @typedef {Error & {code?: string, retryAfter?: number}} Failure `code` is set if the service refused. */
