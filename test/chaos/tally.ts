import { CALL_ERRORS, CORES, type Journal, latest } from './journal.js';
import { VICTIMS } from './killer.js';

/** The operations that give a cluster a new shape. */
const NEW_SHAPES = ['add', 'change', 'remove', 'upgrade'];
const CAUSES = ['restarted', 'resynced', 'canceled', 'superseded'];
/** Only a run of this many operations is sure to meet what `RARE` lists. */
const LONG_RUN = 1000;
const RARE = [
  'resize',
  'overtaken',
  'displaced',
  'cluster-missing',
  'roll-back',
  'resynced past the target',
  ...NEW_SHAPES.flatMap((shape) => ['succeeded', ...CAUSES].map((outcome) => `${shape} ${outcome}`)),
];

/** What a run went through. */
export function tally(journal: Journal): Record<string, number> {
  const { orders, refusals, signals, kills, core, views, resent } = journal;
  const operations = [...latest(journal).values()];
  const events = operations.flatMap((operation) => operation.events);
  const reasons = events.flatMap(({ reason }) => reason ?? []);
  const offers = core.flatMap((entry) => (entry.what === 'offered' ? entry.token : []));
  const succeeded = operations.filter(({ status }) => status === 'succeeded');
  return {
    operations: orders.length,
    ...count(orders, 'kind', ['provision', 'scale', 'resize', 'delete']),
    ...Object.assign({}, ...NEW_SHAPES.map((shape) => outcomesOf(shape, operations))),
    'changes of max alone': operations.filter(({ change }) => change?.action === 'change' && !change.parameters).length,
    'refused for a missing feature': refusals.length,
    ...count(orders, 'core', CORES, 'on the core '),
    ...count(signals, 'verb', ['retry', 'cancel'], 'acknowledged '),
    'requests sent again': resent,
    ...count(events, 'status', ['slowing', 'pending', 'error', 'failed', 'succeeded']),
    ...count(events, 'cause', CAUSES),
    ...count(reasons, 'code', ['overtaken', 'displaced', 'cluster-missing', 'roll-back']),
    'resynced past the target': succeeded.filter(({ progress }) => progress.total !== progress.wanted).length,
    'targets that already matched': core.filter(beganAtTarget).length,
    'views of several operations': views.filter(({ cluster }) => cluster?.operations.length > 1).length,
    refreshes: views.filter(({ refresh }) => refresh).length,
    ...count(kills, 'victim', VICTIMS, 'killed '),
    ...count(core, 'what', ['began', 'matched', 'changed', ...CALL_ERRORS], 'core '),
    'starts offered again': offers.length - new Set(offers).size,
  };
}

/** What a run of this length should have met, and did not. Such a run has not proved its point. */
export function neverHappened(counts: Record<string, number>): string[] {
  const expected = Object.keys(counts).filter((what) => counts.operations >= LONG_RUN || !RARE.includes(what));
  return expected.filter((what) => counts[what] === 0);
}

function outcomesOf(shape: string, operations: any[]) {
  const own = operations.filter(({ kind, change }) => (change?.action ?? kind) === shape);
  const events = own.flatMap((operation) => operation.events);
  return {
    [shape]: own.length,
    ...count(own, 'status', ['succeeded'], `${shape} `),
    ...count(events, 'cause', CAUSES, `${shape} `),
  };
}

function beganAtTarget({ what, job, before }: any) {
  if (what !== 'began' || job.kind !== 'scale' || job.change || job.remove) return false;
  const [[name, size]] = Object.entries(job.groups);
  return before.groups[name]?.ready === size && before.groups[name].total === size;
}

function count(items: object[], field: string, values: readonly string[], prefix = '') {
  return Object.fromEntries(values.map((value) => [prefix + value, items.filter((it) => it[field] === value).length]));
}
