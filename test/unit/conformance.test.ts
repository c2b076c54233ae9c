// Every check of the core contract must be able to fail, so each meets a core with the flaw that it is there to find.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { contractChecks } from '../../src/cores/conformance/checks.js';
import { Trial } from '../../src/cores/conformance/trial.js';
import { CoreBusy, type Job, StartRefused } from '../../src/cores/core.js';
import { ScriptedCluster } from '../support/scripted-cluster.js';

/** Each flaw gets a sound core and the call's arguments, and stands in for the method of its name. */
type Flaws = Record<string, (core: ScriptedCluster, ...args: any[]) => unknown>;

function trialOn(flaws: Flaws, signal?: AbortSignal) {
  const sound = new ScriptedCluster();
  const methods = Object.entries(flaws).map(([name, flaw]) => [name, async (...args) => flaw(sound, ...args)]);
  const [start, observe, stop, check] = ['start', 'observe', 'stop', 'check'].map((name) => sound[name].bind(sound));
  const core = { start, observe, stop, check, ...Object.fromEntries(methods) };
  return { sound, trial: new Trial(core, { timeoutMs: 500, pollInterval: 1, quietPeriodMs: 30 }, signal) };
}

async function firstFailure(trial: Trial) {
  for (const check of contractChecks()) {
    try {
      await check.run(trial);
    } catch (error) {
      return `${check.name}: ${error.message}`;
    }
  }
  return null;
}

const refuse = () => Promise.reject(new StartRefused('no', 'Not allowed.'));
const never = () => new Promise(() => {});
const seen = (core: ScriptedCluster, verb: string, job: Job) => core.log.includes(`${verb} ${job.token}`);

/** A core that does something else with the starts that `picks` chooses. */
const onStart = (
  picks: (job: Job, core: ScriptedCluster) => unknown,
  instead: (core: ScriptedCluster, job: Job) => unknown,
) => ({
  start: (core, job) => (picks(job, core) ? instead(core, job) : core.start(job)),
});
/** Does the job's work, even if its token is spent. */
const work = (core: ScriptedCluster, job: Job) => core.start({ ...job, token: randomUUID() });
const ignore = () => {};

/** A part of the failure that is expected, and the flaw. */
const FLAWED: [string, Flaws][] = [
  ['never started is absent: The cluster should be absent', { observe: () => ({ ready: false, groups: {} }) }],
  [
    'never started is absent: After 0.5 s, the observation had not succeeded. The core did not answer',
    { observe: never },
  ],
  [
    'unknown token succeeds.*the stop had not succeeded. HTTP 500',
    { stop: () => Promise.reject(new Error('HTTP 500')) },
  ],
  ['creates nothing: .*should be absent', { stop: (core) => core.show(0) }],
  ['a provision whose token was stopped', { stop: ignore }],
  [
    'a provision whose token was stopped',
    onStart(
      (job, core) => seen(core, 'stop', job),
      // The work shows only after a first read has found nothing.
      (core, job) => void setTimeout(() => work(core, job), 0),
    ),
  ],
  ['a provision reaches its target: Not allowed', { start: refuse }],
  [
    'a provision reaches.*with 1 of 2 worker nodes ready',
    onStart(
      (job, core) => !seen(core, 'stop', job),
      (core, job) => (work(core, job), core.show(1, 2)),
    ),
  ],
  [
    'a provision reaches.*failed with no-capacity: The zone is full',
    onStart(
      (job, core) => !seen(core, 'stop', job),
      (core, job) => core.start(job).then(() => core.fail()),
    ),
  ],
  ['a resync observation', { observe: (core, cluster, read) => (read.resync ? null : core.observe(cluster, read)) }],
  ['another id', { observe: (core) => core.facts }],
  ['the kubeconfig.*is not YAML', { kubeconfig: () => '<html>s3cret</html>' }],
  ['the kubeconfig.*is not YAML', { kubeconfig: () => 'token: "s3cret' }],
  [
    'a scale up.*with 5 of 5',
    onStart(
      (job) => job.kind === 'scale',
      (core, job) => core.show(2 + job.groups.default),
    ),
  ],
  [
    'a scale down.*with 1 of 3',
    onStart(
      (job) => job.groups.default === 1,
      (core) => core.show(1, 3),
    ),
  ],
  ['a repeated token.*with 3 of 3', onStart((job, core) => seen(core, 'start', job), work)],
  ['a repeated token.*Not allowed', onStart((job, core) => seen(core, 'start', job), refuse)],
  ['rolls nothing back', { stop: (core, cluster, token) => (core.facts && core.show(3), core.stop(cluster, token)) }],
  ['a scale whose token was stopped', onStart((job, core) => job.kind === 'scale' && seen(core, 'stop', job), work)],
  ['the next one reaches the target', onStart((job) => job.attempt > 1, refuse)],
  ['a delete makes the cluster absent', onStart((job) => job.kind === 'delete', ignore)],
  ['a delete of an absent cluster', onStart((job, core) => job.kind === 'delete' && !core.facts, refuse)],
];

test.concurrent.for(FLAWED)('a flawed core fails with /%s/', async ([expected, flaws], { expect }) => {
  const failure = await firstFailure(trialOn(flaws).trial);
  expect(failure).toMatch(new RegExp(expected));
  expect(failure).not.toContain('s3cret');
});

test('every check has a flawed core above', () => {
  const beginnings = FLAWED.map(([expected]) => expected.split(/: |\.\*/)[0]);
  expect(contractChecks().filter(({ name }) => !beginnings.some((text) => name.includes(text)))).toEqual([]);
});

let calls = 0;
test.for<[string, Flaws]>([
  ['is sound', {}],
  ['has a kubeconfig', { kubeconfig: () => '{"clusters": [{}], "contexts": [{}]}' }],
  ['refuses the start of a stopped token', onStart((job, core) => seen(core, 'stop', job), refuse)],
  [
    'is busy at every other start',
    onStart(
      () => calls++ % 2,
      () => Promise.reject(new CoreBusy('Later.', 5)),
    ),
  ],
])('a core that %s passes, and is left with no cluster', async ([, flaws]) => {
  const { sound, trial } = trialOn(flaws);
  expect(await firstFailure(trial)).toBeNull();
  expect([sound.facts, trial.needsCleanUp]).toEqual([null, false]);
});

test('an interrupted trial stops every attempt before it deletes the cluster', async () => {
  const interrupt = new AbortController();
  const hang = (core, job) => core.start(job).then(() => (interrupt.abort(new Error('Interrupted.')), never()));
  const { sound, trial } = trialOn(
    onStart((job) => job.kind === 'scale', hang),
    interrupt.signal,
  );
  expect(await firstFailure(trial)).toBe('a scale up reaches its target: Interrupted.');
  await trial.cleanUp();
  expect(sound.facts).toBeNull();
  const [provision, scale, deletion] = sound.starts.slice(-3).map(({ token }) => token);
  expect(sound.log.slice(-3)).toEqual([`stop ${provision}`, `stop ${scale}`, `start ${deletion}`]);
});

test('a clean-up fails if the cluster stays, but not if the core merely refuses to delete an absent one', async () => {
  const stays = trialOn(onStart((job) => job.kind === 'delete', refuse)).trial;
  await firstFailure(stays);
  await expect(stays.cleanUp()).rejects.toThrow('Not allowed.');
  const absent = trialOn({ start: refuse }).trial;
  await firstFailure(absent);
  await absent.cleanUp();
  expect(absent.needsCleanUp).toBe(false);
});
