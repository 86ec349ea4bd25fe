// The list of licenses.

import { call, pageQuery } from './api.js';
import { originNote, warningNotice } from './certificate.js';
import { fill, h, userText } from './dom.js';
import { allFeatures, isExpired, keptSeats, seatsInUse } from './features.js';
import { count, date, moment, number, since } from './format.js';
import { statusBadge, title } from './license.js';
import { card, empty, form, gauge, note, table } from './widgets.js';

/** @typedef {import('./api.js').License} License */

const PAGE_SIZE = 150;
const MAX_ROWS = 300;
const MAX_FEATURES = 4;

/** @param {import('./features.js').NamedFeature} feature @param {boolean} named */
function featureUse(feature, named) {
  const details = [
    feature.overdraft_used && `${number(feature.overdraft_used)} in overdraft`,
    feature.lent && `${number(feature.lent)} lent`,
    keptSeats(feature),
    feature.expires_at && (isExpired(feature) ? 'expired' : `until ${date(feature.expires_at)}`),
  ].filter(Boolean);
  return h('div', { class: 'use' },
    named && [userText(feature.name), ': '],
    seatsInUse(feature),
    feature.waiting > 0 && `, ${number(feature.waiting)} waiting`,
    gauge(feature.used, feature.seats, named ? `Seats of ${feature.name} in use` : 'Seats in use'),
    details.length > 0 && note(details.join(', ')));
}

/** @param {License} license */
function seatUse(license) {
  const features = allFeatures(license);
  return [
    ...features.slice(0, MAX_FEATURES).map((feature) => featureUse(feature, Boolean(license.features))),
    features.length > MAX_FEATURES && note(`and ${count(features.length - MAX_FEATURES, 'other feature')}`),
  ];
}

/**
 * At a site the certificate's end is the one that matters, as it never comes after the license's.
 * @param {License} license @returns {import('./dom.js').Child|import('./dom.js').Child[]}
 */
function expiry({ certificate, expires_at }) {
  if (certificate) return [h('time', { title: moment(certificate.expires_at) }, date(certificate.expires_at)), note('The certificate')];
  return expires_at ? date(expires_at) : 'Never';
}

/** @param {License} license */
const row = (license) => [
  [
    h('a', { href: `#/licenses/${license.id}` }, userText(title(license))),
    note(userText(license.product), ' · ', userText(license.reference ?? license.id)),
    ...(license.certificate ? [originNote(license.certificate), warningNotice(license.certificate)] : []),
  ],
  seatUse(license),
  statusBadge(license),
  expiry(license),
  license.last_used_at ? since(license.last_used_at, ' ago') : 'Never',
];

/** @param {import('./api.js').Me} me */
export async function licensesPage(me) {
  /** @type {License[]} */
  const licenses = [];
  /** @type {string|undefined} */
  let cursor;
  const search = h('input', { type: 'search', placeholder: 'Name, product, reference or id', 'aria-label': 'Find a license', oninput: draw });
  const list = h('div');
  const more = form([note('There are more licenses, and the search covers only those loaded.')], [h('button', {}, 'Load all')], async () => {
    while (cursor && list.isConnected) await loadPage();
  });

  async function loadPage() {
    /** @type {{licenses: License[], next_cursor?: string}} */
    const page = await call('GET', `/licenses?${pageQuery(PAGE_SIZE, cursor)}`);
    licenses.push(...page.licenses);
    cursor = page.next_cursor;
    draw();
  }

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = licenses.filter((l) => [l.name, l.product, l.reference, l.id].some((text) => text?.toLowerCase().includes(wanted)));
    more.hidden = !cursor;
    if (licenses.length === 0) fill(list, empty('No licenses yet', 'A license sells a number of seats of one product to one customer.'));
    else if (found.length === 0) fill(list, empty('No license matches', 'Try part of a name, product, reference or id.'));
    else {
      fill(list,
        table(['License', 'Seats in use', 'Status', 'Expires', 'Last checkout'], found.slice(0, MAX_ROWS).map(row)),
        found.length > MAX_ROWS && note(`Search to see the other ${count(found.length - MAX_ROWS, 'license')}.`));
    }
  }

  await loadPage();
  return [
    h('div', { class: 'bar heading' },
      h('h1', {}, 'Licenses'),
      me.role === 'admin' && h('a', { class: 'button primary', href: '#/new' }, 'New license')),
    card('All licenses', search, list, more),
  ];
}
