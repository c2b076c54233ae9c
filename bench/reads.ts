// Status reads a second, against one Temporal query for each read.
import delay from 'delay';
import { Pool } from 'undici';
import type { Operation } from '../src/client/index.js';
import { inLanes, until } from './measure.js';
import type { Site } from './environment.js';

const [CLIENTS, OPERATIONS] = [100, 20];

export async function reads(site: Site, seconds: number) {
  const { client, dogwatch } = site;
  await site.startDogwatch();
  await site.startBaseline();
  const open = await inLanes(OPERATIONS, 4, (index) => dogwatch.create({ name: `open-${index}`, workers: 3 }));
  const plain = await inLanes(OPERATIONS, 4, (index) => site.startWorkflow('answerer', `plain-${index}`, open[index]));
  const pool = new Pool(site.url, { connections: CLIENTS });

  const query = (index: number): Promise<Operation> => plain[index].query('status');
  async function get(index: number): Promise<Operation> {
    const { statusCode, body } = await pool.request({ method: 'GET', path: `/v1/operations/${open[index].id}` });
    const operation = (await body.json()) as Operation;
    if (statusCode !== 200 || operation.stale) throw new Error(`A read was not served: ${JSON.stringify(operation)}`);
    return operation;
  }

  const rateOf = async (read: typeof get) => {
    await underLoad(read, () => delay(3000));
    return (await underLoad(read, () => delay(seconds * 1000))).perSecond;
  };
  const rates = { baseline: await rateOf(query), dogwatch: await rateOf(get) };

  // Half are canceled behind the API's back, and half through it.
  const { result: stalestMs } = await underLoad(get, async () => {
    const delays = await inLanes(OPERATIONS / 2, 1, async (index) => {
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

/** Each client reads its operation again as soon as it has the answer. */
async function underLoad<T>(read: (index: number) => Promise<unknown>, work: () => Promise<T>) {
  let [count, over] = [0, false];
  const began = performance.now();
  const [result] = await Promise.all([
    work().finally(() => (over = true)),
    inLanes(CLIENTS, CLIENTS, async (lane) => {
      for (; !over; count += 1) await read(lane % OPERATIONS);
    }),
  ]);
  return { result, perSecond: (1000 * count) / (performance.now() - began) };
}
