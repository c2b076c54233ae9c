// The baselines of the stalled fleet: the same jobs on plain Temporal.
import delay from 'delay';
import type { Operation } from '../src/client/index.js';
import { SPREAD, spreadAt, spreadLateness, startSleepers, WAVE, waveAt, waveFigures } from './deadlines.js';
import type { BenchEnvironment } from './environment.js';
import { atPace, cpuRate, mapFigures, timed, total, until } from './measure.js';
import { queryRate } from './reads.js';

const POLLERS = 40;
const SECONDS = { settle: 3, idle: 8, polling: 15 };

/** `operations` are what the queries answer. Their workflows stay open, so the timers run beside as many others. */
export async function plain(environment: BenchEnvironment, operations: Operation[], readSeconds: number) {
  const { client, servers } = environment;
  const parts = { ...servers, worker: await environment.startBaseline() };
  await delay(SECONDS.settle * 1000);
  const idle = await cpuRate(parts, SECONDS.idle);

  const reads = await timed({}, () => queryRate(environment, operations, readSeconds, parts));
  // As many workflows have just been started and queried, and starting the timers takes less.
  const waveBegins = Date.now() + reads.wall - 1500 * readSeconds + SECONDS.settle * 1000;
  const times = (length: number, at: (index: number) => number) => Array.from({ length }, (_, index) => at(index));
  const wave = await startSleepers(
    environment,
    'wave',
    times(WAVE, (index) => waveAt(waveBegins, index)),
  );
  const completed = () => client.workflow.count("WorkflowType = 'sleeper' AND ExecutionStatus = 'Completed'");
  await delay(Math.max(0, waveBegins - Date.now()));
  const { cpu } = await timed(parts, () =>
    until('the wave has passed', async () => (await completed()).count >= WAVE, 250),
  );
  const listedSeconds = (Date.now() - waveBegins) / 1000;

  const spreadBegins = Date.now() + 8000;
  const spread = await startSleepers(
    environment,
    'spread',
    times(SPREAD, (index) => spreadAt(spreadBegins, index)),
  );
  const latenessMs = await spreadLateness(environment, spread);
  const waveResult = {
    ...(await waveFigures(environment, wave)),
    listedSeconds,
    cpuMsEach: mapFigures(cpu, (spent) => spent / WAVE),
  };

  await atPace(POLLERS, POLLERS / 5, (index) => environment.startWorkflow('poller', `poller-${index}`));
  await delay(SECONDS.settle * 1000);
  const steady = mapFigures(await cpuRate(parts, SECONDS.polling), (rate, name) => (rate - idle[name]) / POLLERS);
  return {
    cpuMsPerOperationMinute: { ...steady, all: total(steady) },
    wave: waveResult,
    latenessMs,
    distinctReads: reads.result,
  };
}
