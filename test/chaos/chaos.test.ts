import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { eventually } from '../support/api.js';
import { createStack, type Stack } from '../support/stack.js';
import { breaches } from './checker.js';
import { CALL_TIMEOUT_MS, startUnrulyCore } from './core.js';
import { Customer } from './customer.js';
import { Journal, PHASES } from './journal.js';
import { killProcesses, VICTIMS } from './killer.js';
import { SeededRandom } from './random.js';
import { RetryingClient } from './retrying-client.js';
import { tally } from './tally.js';

const seed = process.env.DOGWATCH_CHAOS_SEED || '1';
const operations = Number(process.env.DOGWATCH_CHAOS_OPERATIONS || 200);
if (!Number.isInteger(operations) || operations < 1) throw new Error('DOGWATCH_CHAOS_OPERATIONS must be 1 or more.');
const rounds = Math.ceil(operations / 70);
/** A longer run has more customers, because a cluster remembers only its last 100 idempotency keys. */
const CUSTOMERS = Math.max(20, Math.ceil(operations / 40));
const ORDERS_EACH = Math.ceil(operations / CUSTOMERS);

function configFor(url: string) {
  const phases = Object.fromEntries(Object.entries(PHASES).map(([phase, length]) => [phase, `${length}ms`]));
  return {
    pollInterval: '400ms',
    stopTimeout: '5s',
    timeouts: { provision: phases, scale: { ...phases, freeWorkers: 5000 }, delete: phases },
    cores: { unruly: { type: 'http', url, timeout: `${CALL_TIMEOUT_MS}ms` } },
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
  const random = new SeededRandom(seed);
  const journal = new Journal();
  const core = await startUnrulyCore(random.stream('core'), journal.core);
  const stack = await createStack({ config: configFor(core.url) });
  onTestFinished(() => stack.close().finally(core.close));
  onTestFailed(() => keepEvidence(journal, stack));
  await stack.start();

  const client = new RetryingClient(stack.http, journal);
  await client.listed();
  const recordUnexpected = (error: Error) => void journal.unexpected.push(error.message);
  const names = Array.from({ length: CUSTOMERS }, (_, index) => `c${index}`);
  const customers = names.map((name) => new Customer(name, client, random.stream(name), journal));

  await Promise.all([
    killProcesses(stack, random.stream('killer'), journal, { rounds, operations }).catch(recordUnexpected),
    ...customers.map((customer) => customer.run(ORDERS_EACH).catch(recordUnexpected)),
  ]);
  await Promise.all(customers.map((customer) => customer.repeatAll().catch(recordUnexpected)));

  // The list may lag, and the last canceled attempts may still be stopping. No other breach can heal.
  const settled = eventually(async () => {
    journal.listed = await client.listed();
    expect(journal.unexpected.length > 0 || breaches(journal).length === 0).toBe(true);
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
  expect(
    Object.keys(counts).filter((what) => counts[what] === 0),
    'what never happened',
  ).toEqual([]);
  expect(counts.operations).toBe(CUSTOMERS * ORDERS_EACH);
  for (const victim of VICTIMS) expect(counts[`killed ${victim}`]).toBe(rounds);
});
