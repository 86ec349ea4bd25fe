// A license's meters: the credits left, and what their use has cost.

import { call } from './api.js';
import { h, userText } from './dom.js';
import { count, number } from './format.js';
import { card, empty, field, figures, note, openDialog, toast } from './widgets.js';

/**
 * @typedef {{count: number, cost_micros: number}} Tally
 * @typedef {object} Meter
 * @property {string} name
 * @property {number} daily_credits
 * @property {number} period_credits
 * @property {number} rollover_periods
 * @property {number} dedupe_seconds
 * @property {{daily: number, subscription: number, available: number}} balance
 * @property {Tally} billed
 * @property {Tally} unbilled
 */

/** Saving replaces the whole plan, so every part of it must be here. */
const PLAN = [
  { name: 'daily_credits', label: 'Credits each day' },
  { name: 'period_credits', label: 'Credits at each renewal' },
  { name: 'rollover_periods', label: 'Most periods’ credits to keep' },
  { name: 'dedupe_seconds', label: 'Repeated work is free for (seconds)' },
];

/** @param {Tally} tally */
const cost = (tally) => `Cost ${(tally.cost_micros / 1e6).toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;

/** @param {string} licenseID @param {Meter[]} meters @param {Meter} [meter] Absent for a new one. */
function setUp(licenseID, meters, meter) {
  openDialog({
    title: meter ? ['Change ', userText(meter.name)] : ['Set up a meter'],
    content: [
      !meter && field('Name', h('input', { name: 'name', required: true, autocomplete: 'off' }), 'As the application names it.'),
      ...PLAN.map(({ name, label }) => field(label, h('input', { name, type: 'number', min: 0, placeholder: 'Default', value: meter?.[name] }))),
    ],
    verb: 'Save',
    tone: 'primary',
    async act(values) {
      if (!meter && meters.some(({ name }) => name === String(values.get('name')).toLowerCase())) {
        throw new Error('A meter of this name exists. Change that one instead.');
      }
      const plan = Object.fromEntries(PLAN.filter(({ name }) => values.get(name)).map(({ name }) => [name, Number(values.get(name))]));
      await call('PUT', `/licenses/${licenseID}/meters/${encodeURIComponent(meter?.name ?? String(values.get('name')))}`, plan);
      toast('Saved.');
      dispatchEvent(new Event('pagestale'));
    },
  });
}

/** @param {import('./api.js').LicenseContext} context */
export async function metersTab({ me, license }) {
  if (license.certificate) {
    return card('Meters', null, empty('Meters stay with the vendor', 'A site serves seats only. Applications spend credits at the vendor’s service.'));
  }
  /** @type {{meters: Meter[], next_cursor?: string}} */
  const { meters, next_cursor: more } = await call('GET', `/licenses/${license.id}/meters`);
  /** @param {string} label @param {Meter} [meter] */
  const button = (label, meter) => me.role === 'admin' && h('button', { onclick: () => setUp(license.id, meters, meter) }, label);

  if (meters.length === 0) {
    return card('Meters', button('Set up a meter'), empty('No meters', 'A meter counts credits for what is sold by use, such as renders.'));
  }
  return [
    ...meters.map((meter) => card(userText(meter.name), button('Change', meter),
      figures(
        ['Available', number(meter.balance.available), `${number(meter.balance.daily)} daily, ${number(meter.balance.subscription)} by subscription`],
        ['Billed uses', number(meter.billed.count), cost(meter.billed)],
        ['Unbilled uses', number(meter.unbilled.count), cost(meter.unbilled)]),
      note(`${count(meter.daily_credits, 'credit')} each day, and ${number(meter.period_credits)} at each renewal, `,
        `which keeps at most the credits of ${count(meter.rollover_periods, 'period')}.`))),
    more && note(`These are the first ${meters.length} meters.`),
    h('div', { class: 'buttons' }, button('Set up a meter')),
  ];
}
