import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { eventually } from '../support/api.js';
import { createStack, type Stack } from '../support/stack.js';
import { breaches } from './checker.js';
import { CALL_TIMEOUT, startUnrulyCore } from './core.js';
import { Customer } from './customer.js';
import { Dice } from './random.js';
import { Journal, PHASES } from './journal.js';
import { killInTurn, VICTIMS } from './killer.js';
import { Portal } from './retrying-client.js';
import { tally } from './tally.js';

const seed = process.env.DOGWATCH_CHAOS_SEED || '1';
const operations = Number(process.env.DOGWATCH_CHAOS_OPERATIONS || 200);
if (!Number.isInteger(operations) || operations < 1) throw new Error('DOGWATCH_CHAOS_OPERATIONS must be 1 or more.');
const rounds = Math.ceil(operations / 70);
/** More of them for a longer run, since a cluster remembers only its last 100 idempotency keys. */
const CUSTOMERS = Math.max(20, Math.ceil(operations / 40));

function configFor(url: string) {
  const phases = Object.fromEntries(Object.entries(PHASES).map(([phase, length]) => [phase, `${length}ms`]));
  return {
    pollInterval: '400ms',
    stopTimeout: '5s',
    timeouts: { provision: phases, scale: { ...phases, freeWorkers: 5000 }, delete: phases },
    cores: { unruly: { type: 'http', url, timeout: `${CALL_TIMEOUT}ms` } },
  };
}

async function keepEvidence(journal: Journal, stack: Stack) {
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-chaos-'));
  await writeFile(join(dir, 'journal.json'), JSON.stringify(journal));
  for (const part of VICTIMS) await writeFile(join(dir, `${part}.log`), stack[part].output);
  console.log(`The journal and the logs of seed ${seed} are in ${dir}`);
}

test(`${operations} operations keep every promise through kills and an unruly core`, async () => {
  const began = Date.now();
  const dice = new Dice(seed);
  const journal = new Journal();
  const core = await startUnrulyCore(dice.stream('core'), journal.core);
  const stack = await createStack({ config: configFor(core.url) });
  onTestFinished(() => stack.close().finally(core.close));
  onTestFailed(() => keepEvidence(journal, stack));
  await stack.start();

  const portal = new Portal(stack.http, journal);
  await portal.listed();
  const surprise = (error: Error) => void journal.surprises.push(error.message);
  const missing = () => Object.entries(tally(journal)).flatMap(([what, count]) => (count > 0 ? [] : what));
  // Chance may leave a fault out of a short run. Then it goes on a little.
  let killing = true;
  const done = () => journal.orders.length >= (missing().length > 0 ? operations + 100 : operations);
  const enough = () => journal.surprises.length > 0 || (!killing && done());
  const names = Array.from({ length: CUSTOMERS }, (_, index) => `c${index}`);
  const customers = names.map((name) => new Customer(name, portal, dice.stream(name), enough));

  await Promise.all([
    killInTurn(stack, dice.stream('killer'), journal, { rounds, operations })
      .catch(surprise)
      .finally(() => (killing = false)),
    ...customers.map((customer) => customer.run().catch(surprise)),
  ]);
  await Promise.all(customers.map((customer) => customer.repeatAll().catch(surprise)));

  // The list may lag, and the last canceled attempts may still be stopping. No other breach can heal.
  const settled = eventually(async () => {
    journal.listed = await portal.listed();
    expect(journal.surprises.length > 0 || breaches(journal).length === 0).toBe(true);
  });
  await settled.catch(() => {});
  const counts = tally(journal);
  const seconds = (time: number) => Math.round(time / 1000);
  const outages = journal.kills.map(
    ({ at, victim, outage }) => `${victim} at ${seconds(at - began)} s for ${seconds(outage)} s`,
  );
  console.log({ seed, seconds: seconds(Date.now() - began), ...counts, outages });

  expect(breaches(journal)).toEqual([]);
  expect(VICTIMS.filter((part) => stack[part].crashed)).toEqual([]);
  expect(missing()).toEqual([]);
  expect(counts.operations).toBeGreaterThanOrEqual(operations);
  for (const victim of VICTIMS) expect(counts[`killed ${victim}`]).toBe(rounds);
});
