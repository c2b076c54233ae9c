// Status reads a second, against one Temporal query for each read.
import delay from 'delay';
import { Pool } from 'undici';
import type { Operation } from '../src/client/index.js';
import type { ManagedProcess } from '../test/support/managed-process.js';
import type { BenchEnvironment } from './environment.js';
import { concurrently, mapFigures, timed, until } from './measure.js';

const [CLIENTS, OPERATIONS] = [100, 20];

/** A few operations that many clients read, so that most reads share an answer. */
export async function sharedReads(environment: BenchEnvironment, seconds: number) {
  const { client, dogwatch, servers } = environment;
  const running = await environment.startDogwatch();
  const worker = await environment.startBaseline();
  const open = await concurrently(OPERATIONS, 4, (index) => dogwatch.create({ name: `open-${index}`, workers: 3 }));
  const get = readerOf(environment, open);
  const baseline = await queryRate(environment, open, seconds, { ...servers, worker });
  const rate = await rateOf(get, seconds, { ...servers, ...running });

  // Half are canceled behind the API's back, and half through it.
  const stalestMs = await underLoad(get, async () => {
    const delays = await concurrently(OPERATIONS / 2, 1, async (index) => {
      await client.workflow.getHandle(open[index].workflowId).signal('cancel');
      const signaled = performance.now();
      await until('the cancel shows', async () => (await get(index)).status === 'canceled', 10);
      const stale = performance.now() - signaled;
      const own = index + OPERATIONS / 2;
      await dogwatch.cancel(open[own]);
      if ((await get(own)).status !== 'canceled') throw new Error('A client did not see its own write.');
      return stale;
    });
    return Math.max(...delays);
  });
  return { dogwatch: { ...rate, stalestMs }, baseline };
}

/** Reads the operation of this number, counting round and round. */
type Read = (index: number) => Promise<Operation>;

export function readerOf({ url }: BenchEnvironment, operations: Operation[]): Read {
  const pool = new Pool(url, { connections: CLIENTS });
  return async (index) => {
    const path = `/v1/operations/${operations[index % operations.length].id}`;
    const { statusCode, body } = await pool.request({ method: 'GET', path });
    const operation = (await body.json()) as Operation;
    if (statusCode !== 200 || operation.stale) throw new Error(`A read was not served: ${JSON.stringify(operation)}`);
    return operation;
  };
}

/** The baseline: a workflow for each operation, which answers a query with it. There is no HTTP in between. */
export async function queryRate(
  environment: BenchEnvironment,
  operations: Operation[],
  seconds: number,
  parts: Record<string, ManagedProcess>,
) {
  const plain = await concurrently(operations.length, 16, (index) =>
    environment.startWorkflow('answerer', `answerer-${index}`, operations[index]),
  );
  await concurrently(plain.length, 16, (index) => plain[index].query('status'));
  return rateOf((index) => plain[index % plain.length].query('status'), seconds, parts);
}

/** Reads a second and the CPU for each, after a warm-up of half the time. */
export async function rateOf(read: Read, seconds: number, parts: Record<string, ManagedProcess>) {
  let reads = 0;
  const counted: Read = (index) => read(index).finally(() => (reads += 1));
  return underLoad(counted, async () => {
    await delay(seconds * 500);
    const { result, wall, cpu } = await timed(parts, async () => {
      const before = reads;
      await delay(seconds * 1000);
      return reads - before;
    });
    return { perSecond: (1000 * result) / wall, cpuMsEach: mapFigures(cpu, (spent) => spent / result) };
  });
}

/** Each client reads the next operation as soon as it has its answer. */
async function underLoad<T>(read: Read, work: () => Promise<T>): Promise<T> {
  let [working, next] = [true, 0];
  const clients = concurrently(CLIENTS, CLIENTS, async () => {
    while (working) await read(next++);
  });
  const [result] = await Promise.all([work().finally(() => (working = false)), clients]);
  return result;
}
