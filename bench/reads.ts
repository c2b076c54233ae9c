// Status reads a second, against one Temporal query for each read.
import { Pool } from 'undici';
import type { Operation } from '../src/client/index.js';
import type { BenchEnvironment } from './environment.js';
import { concurrently, timed, until } from './measure.js';

const [CLIENTS, OPERATIONS] = [100, 20];

export async function reads(environment: BenchEnvironment, counts: { baseline: number; dogwatch: number }) {
  const { client, dogwatch } = environment;
  await environment.startDogwatch();
  await environment.startBaseline();
  const open = await concurrently(OPERATIONS, 4, (index) => dogwatch.create({ name: `open-${index}`, workers: 3 }));
  const plain = await concurrently(OPERATIONS, 4, (index) =>
    environment.startWorkflow('answerer', `plain-${index}`, open[index]),
  );
  const pool = new Pool(environment.url, { connections: CLIENTS });

  const query = (index: number): Promise<Operation> => plain[index].query('status');
  async function get(index: number): Promise<Operation> {
    const { statusCode, body } = await pool.request({ method: 'GET', path: `/v1/operations/${open[index].id}` });
    const operation = (await body.json()) as Operation;
    if (statusCode !== 200 || operation.stale) throw new Error(`A read was not served: ${JSON.stringify(operation)}`);
    return operation;
  }

  const rates = { baseline: await rateOf(query, counts.baseline), dogwatch: await rateOf(get, counts.dogwatch) };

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
  await pool.close();
  return { dogwatch: { perSecond: rates.dogwatch, stalestMs }, baseline: { perSecond: rates.baseline } };
}

type Read = (index: number) => Promise<unknown>;

/** Reads a second over this many reads, after a warm-up of a third as many. */
async function rateOf(read: Read, count: number): Promise<number> {
  const send = (reads: number) => runClients(read, () => reads-- > 0);
  await send(count / 3);
  return (1000 * count) / (await timed({}, () => send(count))).wall;
}

async function underLoad<T>(read: Read, work: () => Promise<T>): Promise<T> {
  let working = true;
  const [result] = await Promise.all([work().finally(() => (working = false)), runClients(read, () => working)]);
  return result;
}

/** Each client reads its operation again as soon as it has the answer. */
function runClients(read: Read, goesOn: () => boolean): Promise<unknown> {
  return concurrently(CLIENTS, CLIENTS, async (index) => {
    while (goesOn()) await read(index % OPERATIONS);
  });
}
