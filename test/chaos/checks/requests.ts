// What the API acknowledged happens once, and what it showed stays true.
import { isDeepStrictEqual as same } from 'node:util';
import { isFinal, type Order } from '../journal.js';
import type { Evidence } from './evidence.js';

const RETRY_OUTCOMES = ['resynced', 'restarted', 'retry-refused', 'canceled', 'superseded'];

export const noRequestIsLost = [lostOrders, lostSignals, forgottenEvents];

function* lostOrders({ journal, ends }: Evidence) {
  const listed = new Set(journal.listed);
  for (const order of journal.orders) {
    const { key, answers } = order;
    const end = ends.get(answers[0]);
    if (new Set(answers).size > 1) yield `the key ${key} got the operations ${answers}`;
    if (!end || !listed.has(end.id)) yield `the operation of ${key} is gone`;
    else if (!fulfils(end, order)) yield `${end.id} is not what ${key} asked`;
    else if (!isFinal(end)) yield `${end.id} never ended`;
  }
  const ordered = new Set(journal.orders.map(({ answers }) => answers[0]));
  for (const id of journal.listed) if (!ordered.delete(id)) yield `${id} is one operation too many`;
}

/** A resize is an ordinary scale if its provision has succeeded meanwhile. */
function fulfils(operation, order: Order) {
  const { name, kind, target, version } = order;
  if (operation.cluster !== name || (kind === 'upgrade' && operation.version !== version)) return false;
  if (kind === 'set-group' || kind === 'remove-group') return fulfilsChange(operation, order);
  if (kind === 'resize' && operation.kind === 'provision')
    return same(operation.target, { ...operation.target, ...target });
  return operation.kind === (kind === 'resize' ? 'scale' : kind) && same(operation.target, target);
}

function fulfilsChange({ kind, target, change }, order: Order) {
  const [[group, workers]] = Object.entries(order.target);
  if (kind !== 'scale' || !change || !same(target, { [group]: workers ?? target[group] })) return false;
  return (
    (change.action === 'remove') === (order.kind === 'remove-group') && same(change, { ...change, ...order.settings })
  );
}

function* lostSignals({ journal, ends }: Evidence) {
  for (const { verb, operation, after, at } of journal.signals) {
    const { events = [] } = ends.get(operation) ?? {};
    const [next, last] = [events.find(({ sequence }) => sequence > after), events.at(-1)];
    // A cancel may lose to another ending, but only to one that came before its 202.
    const tooLate = last && isFinal(last) && Date.parse(last.at) <= at;
    const applied = verb === 'retry' ? RETRY_OUTCOMES.includes(next?.cause) : last?.cause === 'canceled' || tooLate;
    if (!applied) yield `the ${verb} of ${operation} had no effect`;
  }
}

function* forgottenEvents({ journal, ends }: Evidence) {
  for (const { operation } of journal.reads) {
    const { id, events } = operation;
    if (!same(events, ends.get(id)?.events.slice(0, events.length))) yield `${id} showed events that it later lost`;
  }
}
