import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { eventually } from '../support/api.js';
import { createStack, type Stack } from '../support/stack.js';
import { breaches } from './checker.js';
import { startUnrulyCore, type UnrulyCore } from './core.js';
import { Customer } from './customer.js';
import { CALL_TIMEOUT_MS, type CoreName, CORES, FEATURES, GROWTH, Journal, PHASES } from './journal.js';
import { killProcesses, VICTIMS } from './killer.js';
import { SeededRandom } from './random.js';
import { RetryingClient } from './retrying-client.js';
import { neverHappened, tally } from './tally.js';

const seed = process.env.DOGWATCH_CHAOS_SEED || '1';
const operations = Number(process.env.DOGWATCH_CHAOS_OPERATIONS || 200);
if (!Number.isInteger(operations) || operations < 1) throw new Error('DOGWATCH_CHAOS_OPERATIONS must be 1 or more.');
/** Each kill stops all work for some seconds, so a long run spreads its kills more thinly. */
const rounds = Math.min(10, Math.ceil(operations / 70));
/** A longer run has more customers, because a cluster remembers only its last 100 idempotency keys. */
const CUSTOMERS = Math.max(20, Math.ceil(operations / 40));
const MAX_ACTIVE_CUSTOMERS = 50;
const ORDERS_EACH = Math.ceil(operations / CUSTOMERS);

function configFor(cores: Record<CoreName, UnrulyCore>) {
  const phases = Object.fromEntries(Object.entries(PHASES).map(([phase, length]) => [phase, `${length}ms`]));
  const growing = { ...phases, freeWorkers: GROWTH.freeWorkers, perExtraWorker: `${GROWTH.perExtraWorker}ms` };
  const timeout = `${CALL_TIMEOUT_MS}ms`;
  const http = (name: CoreName) => ({ type: 'http', url: cores[name].url, timeout, features: FEATURES[name] });
  return {
    pollInterval: '400ms',
    syncInterval: '5s',
    stopTimeout: '5s',
    timeouts: { provision: phases, scale: growing, upgrade: growing, delete: phases },
    cores: Object.fromEntries(CORES.map((name) => [name, http(name)])),
  };
}

async function keepEvidence(journal: Journal, stack: Stack) {
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-chaos-'));
  await writeFile(join(dir, 'journal.json'), JSON.stringify(journal));
  for (const part of VICTIMS) await writeFile(join(dir, `${part}.log`), stack[part].output);
  console.log(`The journal and the logs of seed ${seed} are in ${dir}`);
}

test(`${operations} operations keep every promise through kills and unruly cores`, async () => {
  const began = Date.now();
  const random = new SeededRandom(seed);
  const journal = new Journal();
  const start = (name: CoreName) => startUnrulyCore(name, random.stream(name), journal.core);
  const cores = { concurrent: await start('concurrent'), serial: await start('serial'), old: await start('old') };
  const stack = await createStack({ config: configFor(cores) });
  onTestFinished(() => stack.close().finally(() => Object.values(cores).forEach((core) => core.close())));
  onTestFailed(() => keepEvidence(journal, stack));
  await stack.start();

  const client = new RetryingClient(stack.http, journal);
  await client.listed();
  const recordUnexpected = (error: Error) => void journal.unexpected.push(error.message);
  const names = Array.from({ length: CUSTOMERS }, (_, index) => `c${index}`);
  const customers = names.map((name) => new Customer(name, client, cores, random.stream(name), journal));

  const limit = pLimit(MAX_ACTIVE_CUSTOMERS);
  await Promise.all([
    killProcesses(stack, random.stream('killer'), journal, { rounds, operations }).catch(recordUnexpected),
    ...customers.map((customer) => limit(() => customer.run(ORDERS_EACH)).catch(recordUnexpected)),
  ]);
  await Promise.all(customers.map((customer) => limit(() => customer.repeatAll()).catch(recordUnexpected)));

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
  expect(stack.worker.output).not.toContain('Nondeterminism');
  expect(VICTIMS.filter((part) => stack[part].crashed)).toEqual([]);
  expect(neverHappened(counts), 'what never happened').toEqual([]);
  expect(counts.operations).toBe(CUSTOMERS * ORDERS_EACH);
  for (const victim of VICTIMS) expect(counts[`killed ${victim}`]).toBe(rounds);
});
