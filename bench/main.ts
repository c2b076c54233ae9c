// npm run bench. docs/operating/performance.md explains the figures.
import { availableParallelism, cpus } from 'node:os';
import { Command, Option } from 'commander';
import { stringify } from 'yaml';
import { withEnvironment } from './environment.js';
import { adoption, watchedCalls } from './fleet.js';
import { reads } from './reads.js';
import { plainLateness, plainWatching, stalled } from './stalled.js';
import { talkative } from './talkative.js';
import { throughput } from './throughput.js';

const SIZES = {
  full: {
    throughput: { count: 150, rounds: 3 },
    reads: { baseline: 6000, dogwatch: 90_000 },
    plan: { pace: 6, watch: 96 },
    talkative: { count: 500, speed: 1 },
    fleet: { adopted: 2000, idle: 300, watched: 1000, intervals: 12 },
    compareAt: 1000,
    stages: [
      { size: 500, timed: 200, kill: true },
      { size: 1000, timed: 500, refresh: true, kill: true },
      { size: 5000, timed: 500, kill: true },
    ],
  },
  quick: {
    throughput: { count: 100, rounds: 2 },
    reads: { baseline: 3000, dogwatch: 45_000 },
    plan: { pace: 6, watch: 48 },
    talkative: { count: 100, speed: 5 },
    fleet: { adopted: 200, idle: 20, watched: 100, intervals: 3 },
    compareAt: 300,
    stages: [{ size: 300, timed: 300, kill: false }],
  },
};

const PARTS = ['throughput', 'reads', 'stalled', 'talkative', 'fleet'];

const TARGETS: Record<string, [bound: 'at least' | 'at most', value: number]> = {
  watchCpuGain: ['at least', 20],
  latenessRatio: ['at most', 2],
  throughputRatio: ['at least', 0.4],
  readGain: ['at least', 10],
  talkativeRatio: ['at most', 2],
  adoptionSeconds: ['at most', 300],
  idleCores: ['at most', 0.1],
  listCallsPerInterval: ['at most', 5],
};

const { quick, json, only, growth } = new Command('npm run bench --')
  .option('--quick', 'smaller counts, within 20 minutes')
  .option('--json', 'end with one line of JSON that has the figures with a target')
  .option('--no-growth', 'leave out the fleets of 500 and 5,000')
  .addOption(new Option('--only <parts...>', 'run only these').choices(PARTS).default(PARTS))
  .parse()
  .opts<{ quick?: true; json?: true; only: string[]; growth: boolean }>();

const sizes = quick ? SIZES.quick : SIZES.full;
const ratios: Record<string, number> = {};

function print(title: string, figures: unknown): void {
  const rounded = (_: unknown, value: unknown): unknown =>
    typeof value === 'number' ? Number(value.toPrecision(4)) : value;
  console.log(stringify({ [title]: figures }, rounded));
}

print('machine', { cpu: cpus()[0].model, cores: availableParallelism(), node: process.version });

if (only.includes('throughput')) {
  const result = await withEnvironment((environment) => throughput(environment, sizes.throughput));
  print('throughput', result);
  ratios.throughputRatio = result.dogwatch.perSecond / result.baseline.perSecond;
}

if (only.includes('reads')) {
  const result = await withEnvironment((environment) => reads(environment, sizes.reads));
  print('reads', result);
  ratios.readGain = result.dogwatch.perSecond / result.baseline.perSecond;
}

if (only.includes('stalled')) {
  console.error('Filling a fleet and waiting for its deadlines. Each size takes minutes.');
  const stages = await withEnvironment((environment) =>
    stalled(
      environment,
      sizes.stages.filter(({ size }) => growth || size === sizes.compareAt),
      sizes.plan,
      (figures) => print('stalled', figures),
    ),
  );
  const compared = stages.find(({ figures }) => figures.open === sizes.compareAt)!;
  console.error('Running the baselines of that, for about three minutes.');
  const watching = await withEnvironment((environment) => plainWatching(environment, 20, 30));
  const sleeping = await withEnvironment((environment) =>
    plainLateness(environment, sizes.compareAt, compared.deadlines),
  );
  print('stalled baselines', { watching, sleeping });
  ratios.watchCpuGain = watching.cpuMsPerOperationMinute.all / compared.figures.cpuMsPerOperationMinute.all;
  ratios.latenessRatio = compared.figures.latenessMs.p99 / sleeping.latenessMs.p99;
}

if (only.includes('talkative')) {
  console.error('Watching a fleet whose message is constant, and then one whose message changes. This takes minutes.');
  const result = await withEnvironment((environment) => talkative(environment, sizes.talkative));
  print('talkative', result);
  ratios.talkativeRatio = result.changing.cpuMsPerOperationMinute.all / result.constant.cpuMsPerOperationMinute.all;
}

if (only.includes('fleet')) {
  console.error(
    'Discovering a fleet and leaving it idle, and then watching one with and without list. This takes minutes.',
  );
  const adopted = await withEnvironment((environment) => adoption(environment, sizes.fleet));
  print('fleet', adopted);
  const withList = await withEnvironment((environment) => watchedCalls(environment, sizes.fleet, ['list']));
  const withoutList = await withEnvironment((environment) => watchedCalls(environment, sizes.fleet, []));
  print('fleet watched', { open: sizes.fleet.watched, withList, withoutList });
  ratios.adoptionSeconds = adopted.adoptionSeconds;
  ratios.idleCores = adopted.idleCores.all;
  ratios.listCallsPerInterval = withList.callsPerInterval;
}

for (const [key, ratio] of Object.entries(ratios)) {
  const [bound, target] = TARGETS[key];
  const met = bound === 'at least' ? ratio >= target : ratio <= target;
  console.log(`${key}: ${ratio.toPrecision(3)}, target ${bound} ${target}: ${met ? 'met' : 'MISSED'}`);
}
if (json) console.log(JSON.stringify(ratios));
process.exit();
