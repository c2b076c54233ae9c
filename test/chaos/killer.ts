import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Stack } from '../support/stack.js';
import type { Journal, Victim } from './journal.js';
import type { SeededRandom } from './random.js';

export const VICTIMS: Victim[] = ['worker', 'api', 'temporal', 'postgres'];

interface Plan {
  /** How often each process is killed. */
  rounds: number;
  /** The kills are spread over this many orders, not over time, so that a slow machine gets the same run. */
  operations: number;
}

/** Restarts only the process that it killed. The other processes must reconnect by themselves. */
export async function killProcesses(
  stack: Stack,
  random: SeededRandom,
  journal: Journal,
  { rounds, operations }: Plan,
) {
  const victims = Array.from({ length: rounds }, () => random.shuffled(VICTIMS)).flat();
  for (const [index, victim] of victims.entries()) {
    const due = (operations * (index + 1)) / (victims.length + 1);
    while (journal.orders.length < due && journal.unexpected.length === 0) await sleep(20);
    if (journal.unexpected.length > 0) return;

    await sleep(random.between(0, 500));
    expect(await stack[victim].kill(), `the ${victim} ran until it was killed`).toMatchObject({ signal: 'SIGKILL' });
    const at = Date.now();
    // The API caches its readiness for a second, so after a shorter outage `start` would not wait for the process.
    await sleep(random.between(1100, 2000));
    await stack.start();
    journal.kills.push({ at, victim, outage: Date.now() - at });
  }
}
