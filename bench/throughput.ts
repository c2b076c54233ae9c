// Scales finished a second, against workflows of one activity. The two alternate on one server.
import type { BenchEnvironment } from './environment.js';
import { sizeOf } from './histories.js';
import { concurrently, type Figures, mapFigures, peakMebibytes, timed, until } from './measure.js';

const CONCURRENCY = 16;

export async function throughput(environment: BenchEnvironment, { count, rounds }: { count: number; rounds: number }) {
  const { client, dogwatch, servers } = environment;
  const parts = { ...servers, ...(await environment.startDogwatch()), baseline: await environment.startBaseline() };
  const done: Figures = {};
  const peaks = peakMebibytes(parts);

  /** A round ends when Temporal lists all of its workflows as completed. */
  const round = (type: string, start: (index: number) => Promise<{ workflowId: string }>) =>
    timed(parts, async () => {
      const started = await concurrently(count, CONCURRENCY, start);
      done[type] = (done[type] ?? 0) + count;
      const query = `ExecutionStatus = 'Completed' AND WorkflowType = '${type}' AND WorkflowId != 'warm-up'`;
      await until('the round has ended', async () => (await client.workflow.count(query)).count >= done[type], 250);
      return started[0].workflowId;
    });
  const scales = (workers: number) => round('scale', (index) => dogwatch.scale(`quick-${index}`, { workers }));
  const plain = (name: number) =>
    round('oneActivity', (index) => environment.startWorkflow('oneActivity', `plain-${name}-${index}`));

  await round('provision', (index) => dogwatch.create({ name: `quick-${index}`, workers: 1 }));
  await plain(0);
  const before = await sizeOf(client, 'default:cluster:quick-0');
  const [ours, theirs] = [[], []] as Awaited<ReturnType<typeof round>>[][];
  for (let index = 1; index <= rounds; index++) {
    ours.push(await scales(index + 1));
    theirs.push(await plain(index));
  }
  const succeeded = await client.workflow.count("WorkflowType = 'scale' AND DogwatchStatus = 'succeeded'");
  if (succeeded.count !== count * rounds) throw new Error(`Only ${succeeded.count} scales succeeded.`);

  const sum = (runs: typeof ours, of: (run: (typeof ours)[0]) => number): number =>
    runs.reduce((all, run) => all + of(run), 0);
  const summary = (runs: typeof ours, history: Figures) => ({
    perSecond: (1000 * count * rounds) / sum(runs, ({ wall }) => wall),
    cpuMsEach: mapFigures(runs[0].cpu, (_, name) => sum(runs, ({ cpu }) => cpu[name]) / (count * rounds)),
    ...history,
  });
  const after = await sizeOf(client, 'default:cluster:quick-0', ...ours.map(({ result }) => result));
  return {
    dogwatch: summary(
      ours,
      mapFigures(after, (value, name) => (value - before[name]) / rounds),
    ),
    baseline: summary(theirs, await sizeOf(client, theirs[0].result)),
    peakMebibytes: peaks(),
  };
}
