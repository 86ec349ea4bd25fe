// Who changed a license, and when.

import { call, pageQuery } from './api.js';
import { fill, h, userText } from './dom.js';
import { moment } from './format.js';
import { badge, card, empty, form, note, table } from './widgets.js';

/** @typedef {{at: string, by: string, action: string, subject?: string, holder?: string, request?: object, uncertain?: boolean}} Change */

const PAGE_SIZE = 50;

/** The label of each action, by its operationId in the API. @type {Record<string, string>} */
const ACTIONS = {
  createLicense: 'Created the license',
  changeLicense: 'Changed the terms',
  setRules: 'Changed the rules',
  replaceKey: 'Replaced the key',
  revokeLease: 'Revoked a lease',
  revokeLeases: 'Revoked leases',
  setMeter: 'Set up a meter',
  renewMeter: 'Renewed a meter',
  auditLicense: 'Repaired the counts',
  issueSite: 'Lent seats to a site',
  endSite: 'Ended a site',
  installSite: 'Installed a site file',
  renewSite: 'Renewed a site’s certificate',
};

/** @param {Change} change */
function row({ at, by, action, subject, holder, request = {}, uncertain }) {
  const details = [holder, subject, ...Object.entries(request).map(([name, value]) => `${name}: ${JSON.stringify(value)}`)].filter(Boolean);
  return [
    [ACTIONS[action] ?? action, uncertain && badge('May have failed', 'warn'), note(...details.map((detail) => h('code', { class: 'chip' }, userText(detail))))],
    userText(by),
    h('time', { datetime: at }, moment(at)),
  ];
}

/** @param {import('./api.js').LicenseContext} context */
export async function changesTab({ license }) {
  /** @type {Change[]} */
  const changes = [];
  /** @type {string|undefined} */
  let cursor;
  const list = h('div');
  const more = form([], [h('button', {}, 'Show older')], loadPage);

  async function loadPage() {
    /** @type {{changes: Change[], next_cursor?: string}} */
    const page = await call('GET', `/licenses/${license.id}/changes?${pageQuery(PAGE_SIZE, cursor)}`);
    changes.push(...page.changes);
    cursor = page.next_cursor;
    more.hidden = !cursor;
    fill(list, changes.length > 0 ? table(['Change', 'By', 'When'], changes.map(row)) : empty('No changes', 'They are kept for 13 months.'));
  }

  await loadPage();
  return card('Changes', note('Newest first'), list, more);
}
