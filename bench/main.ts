// npm run bench. docs/operating/performance.md explains the figures.
import { availableParallelism, cpus } from 'node:os';
import { Command, Option } from 'commander';
import { stringify } from 'yaml';
import { withEnvironment } from './environment.js';
import { adoption, watchedCalls } from './fleet.js';
import { plain } from './plain.js';
import { sharedReads } from './reads.js';
import { stalled } from './stalled.js';
import { talkative } from './talkative.js';
import { throughput } from './throughput.js';

const SIZES = {
  full: {
    throughput: { count: 150, rounds: 3 },
    readSeconds: 15,
    talkative: { count: 500, speed: 1 },
    fleet: { adopted: 2000, idle: 300, watched: 1000, intervals: 12 },
  },
  quick: {
    throughput: { count: 100, rounds: 2 },
    readSeconds: 5,
    talkative: { count: 100, speed: 5 },
    fleet: { adopted: 200, idle: 20, watched: 100, intervals: 3 },
  },
};

const GROWTH = [
  { idle: 1000, open: 1000 },
  { idle: 5000, open: 5000, kill: true },
];

const HEADLINE_PARTS = ['throughput', 'stalled'];
const PARTS = [...HEADLINE_PARTS, 'reads', 'talkative', 'fleet', 'growth'];

const TARGETS: Record<string, [bound: 'at least' | 'at most', value: number]> = {
  watchCpuGain: ['at least', 40],
  latenessRatio: ['at most', 2],
  waveRatio: ['at most', 3],
  waveWritesRefused: ['at most', 0],
  throughputRatio: ['at least', 0.4],
  distinctReadGain: ['at least', 2],
  readGain: ['at least', 10],
  talkativeRatio: ['at most', 2],
  adoptionSeconds: ['at most', 300],
  idleCores: ['at most', 0.1],
  listCallsPerInterval: ['at most', 5],
};

const options = new Command('npm run bench --')
  .option('--quick', 'only the five headline ratios, with smaller counts, within ten minutes')
  .option('--json', 'end with one line of JSON that has the figures with a target')
  .option('--no-growth', 'leave out the fleet that grows to 10,000 clusters')
  .addOption(new Option('--only <parts...>', 'run only these').choices(PARTS))
  .parse()
  .opts<{ quick?: true; json?: true; only?: string[]; growth: boolean }>();
const { quick, json, only = quick ? HEADLINE_PARTS : PARTS, growth } = options;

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
  const result = await withEnvironment((environment) => sharedReads(environment, sizes.readSeconds));
  print('reads', result);
  ratios.readGain = result.dogwatch.perSecond / result.baseline.perSecond;
}

if (only.includes('stalled')) {
  console.error(
    'Opening 1,000 operations and waiting for their deadlines, and then the baselines. This takes minutes.',
  );
  const plan = { stages: [{ idle: 0, open: 1000 }], workers: 1, waveSeconds: 35, readSeconds: sizes.readSeconds };
  const { figures: ours, wave } = await withEnvironment((environment) =>
    stalled(environment, plan, (figures) => print('stalled', figures)),
  );
  const theirs = await withEnvironment((environment) => plain(environment, wave, sizes.readSeconds));
  print('stalled baselines', theirs);
  ratios.watchCpuGain = theirs.cpuMsPerOperationMinute.all / ours.cpuMsPerOperationMinute.all;
  ratios.latenessRatio = ours.latenessMs.p99 / theirs.latenessMs.p99;
  ratios.waveRatio = ours.wave.seconds / theirs.wave.seconds;
  ratios.waveWritesRefused = ours.wave.writesRefused;
  ratios.distinctReadGain = ours.distinctReads.perSecond / theirs.distinctReads.perSecond;
}

if (only.includes('growth') && growth) {
  console.error('Growing a fleet to 2,000 and then to 10,000 clusters, on two Temporal workers.');
  const plan = { stages: GROWTH, workers: 2, waveSeconds: 50, readSeconds: sizes.readSeconds };
  await withEnvironment((environment) => stalled(environment, plan, (figures) => print('growth', figures)));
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
