// What a core costs whose message changes at every read, against the same fleet with a constant message.
import delay from 'delay';
import type { BenchEnvironment } from './environment.js';
import { concurrently, cpuRate, mapFigures, total } from './measure.js';

/** In seconds at speed 1. The delay doubles from 5 s, so it has reached its five minutes after 315 s. */
const BACKOFF = 330;
/** A whole period of the longest delay, so that each operation publishes one message while CPU is measured. */
const PERIOD = 300;
const SETTLE = 10;
const CREATES = 25;

/** A higher `speed` shortens the poll interval and the delay alike, so each message still stands for 60 reads. */
export async function talkative(environment: BenchEnvironment, { count, speed }: { count: number; speed: number }) {
  const { core, dogwatch, servers } = environment;
  const parts = { ...servers, ...(await environment.startDogwatch({ settings: { speed } })) };
  await delay(SETTLE * 1000);
  const idle = await cpuRate(parts, SETTLE);
  core.say(() => 'Still creating…');
  const fleet = await concurrently(count, 10, (index) => dogwatch.create({ name: `open-${index}`, workers: 3 }));
  await delay(SETTLE * 1000);

  async function measure() {
    const revisions = async () => {
      const operations = await concurrently(count, 2, (index) => dogwatch.operation(fleet[index].id));
      return operations.reduce((sum, { revision }) => sum + revision, 0);
    };
    const before = await revisions();
    const cpu = mapFigures(await cpuRate(parts, PERIOD / speed), (rate, name) => (rate - idle[name]) / count / speed);
    return {
      cpuMsPerOperationMinute: { ...cpu, all: total(cpu) },
      messagesEach: ((await revisions()) - before) / count,
    };
  }

  const constant = await measure();
  core.say(() => `Still creating… ${Date.now()}`);
  await delay((BACKOFF * 1000) / speed);
  const changing = await measure();
  const creates = await concurrently(CREATES, 5, (index) =>
    dogwatch.create({ name: `quick-${index}`, workers: 1 }).then(
      () => true,
      () => false,
    ),
  );
  return { open: count, speed, constant, changing, createsTaken: `${creates.filter(Boolean).length} of ${CREATES}` };
}
