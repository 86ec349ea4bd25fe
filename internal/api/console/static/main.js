// Signing in, and which page an address shows.

import { call, Failure, session, signIn } from './api.js';
import { fill, h, userText } from './dom.js';
import { licensePage } from './license.js';
import { licensesPage } from './licenses.js';
import { newLicensePage } from './terms.js';
import { badge, errorNotice, field, form, loadInto, note } from './widgets.js';

const main = document.querySelector('main');
const account = document.getElementById('account');
let currentPage = new AbortController();

/** Ends the present page, with its polling and its dialog. */
function leavePage() {
  currentPage.abort();
  currentPage = new AbortController();
  document.querySelector('dialog')?.close();
  document.title = 'Seatlease';
  return currentPage.signal;
}

/** @param {Failure} [reason] */
function signOut(reason) {
  leavePage();
  session.close();
  const token = h('input', { name: 'token', type: 'password', required: true, autocomplete: 'off' });
  fill(account);
  fill(main, h('section', { class: 'card sign-in' },
    h('h1', {}, 'Sign in'),
    note('See who has the seats, free a stuck one, and find out how many to buy.'),
    reason && errorNotice(reason),
    form([field('Token', token, 'From your vendor. It is kept in this tab only.')], [h('button', { class: 'primary' }, 'Sign in')],
      async () => {
        await signIn(token.value.trim());
        show();
      })));
  token.focus();
}

/** @param {AbortSignal} signal */
async function page(signal) {
  /** @type {import('./api.js').Me} */
  const me = await call('GET', '/me');
  signal.throwIfAborted();
  fill(account, userText(me.name), badge(me.role, 'plain'), h('button', { onclick: () => signOut() }, 'Sign out'));

  const [, id = me.license, tab = ''] = location.hash.match(/^#\/licenses\/(\w+)(?:\/(\w+))?$/) ?? [];
  if (id) return licensePage({ me, signal }, id, tab);
  if (location.hash === '#/new' && me.role === 'admin') return newLicensePage();
  return licensesPage(me);
}

function show() {
  if (!session.isOpen()) return signOut();
  const signal = leavePage();
  loadInto(main, () => page(signal));
  main.focus({ preventScroll: true });
}

addEventListener('hashchange', show);
addEventListener('pagestale', show);
addEventListener('tokenrefused', () => signOut(new Failure('Your token is no longer valid. Sign in with another.')));
show();
