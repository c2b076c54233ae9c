// Every check of the core contract must be able to fail, so each meets a core with the flaw that it is there to find.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { contractChecks, type Scope } from '../../src/cores/conformance/checks.js';
import { Trial } from '../../src/cores/conformance/trial.js';
import {
  type Core,
  CoreBusy,
  FailedWithoutFacts,
  type Job,
  StartRefused,
  UnprovenAbsence,
} from '../../src/cores/core.js';
import { FEATURES } from '../../src/rule/facts.js';
import { ALL_FACTS, NEW_FACTS, ScriptedCluster } from '../support/scripted-cluster.js';

/** Each flaw gets a sound core and the call's arguments, and stands in for the method of its name. */
type Flaws = Record<string, (core: ScriptedCluster, ...args: any[]) => unknown>;

const CONCURRENT: Scope = { features: ['concurrent-groups'] };
const LIST: Scope = { features: ['list'] };
const GROUPS: Scope = { features: ['groups'], groupParameters: { machine: 'large' } };
const UPGRADE: Scope = { features: ['upgrade'], upgradeTo: 'v1.35.0' };
const LOGS: Scope = { features: ['logs'] };
const EVERY_FACT = { reports: ALL_FACTS };
const FAILING: Scope = { failingParameters: { doomed: true } };

/** The sound core gives only the facts of 0.1, unless the script says otherwise. */
function trialOn(flaws: Flaws, { signal = undefined as AbortSignal | undefined, script = {} } = {}) {
  const clusters: Record<string, ScriptedCluster> = {};
  const sound = () => (clusters[trial.cluster.id] ??= new ScriptedCluster(script));
  const methods = [...new Set(['start', 'observe', 'stop', ...Object.keys(flaws)])].map((name) => [
    name,
    async (...args) => (flaws[name] ? flaws[name](sound(), ...args) : sound()[name](...args)),
  ]);
  const core: Core = Object.fromEntries(methods);
  const trial = new Trial(core, { timeoutMs: 1000, pollInterval: 1, quietPeriodMs: 30 }, signal);
  return { sound: sound(), clusters, trial };
}

async function firstFailure(trial: Trial, scope?: Scope, remarks: string[] = []) {
  for (const check of contractChecks(scope)) {
    try {
      remarks.push(`${check.name}: ${(await check.run(trial)) ?? ''}`);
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
const hasTwoGroups = (job: Job) => 'second' in job.spec.groups;
const scalesOneOfTwo = (job: Job) => job.kind === 'scale' && hasTwoGroups(job);
const isDoomed = (job: Job) => job.parameters.doomed && job.kind === 'provision';
const page = () => Promise.reject(new UnprovenAbsence('The core answered HTTP 404 with a page.'));

/** Begins the job's work, which gets no further. */
function hang(core: ScriptedCluster, job: Job) {
  core.hangs = true;
  void core.start(job);
  core.hangs = false;
}

/** The work finishes a moment later, unless it is stopped first. */
function slowly(core: ScriptedCluster, job: Job) {
  hang(core, job);
  setTimeout(() => core.isStopped(job.token) || core.finish({ token: job.token }), 20);
}

function stopAll(core: ScriptedCluster) {
  for (const { token } of core.begun) core.obey({ verb: 'stop', id: '', token });
}

function fail(core: ScriptedCluster, job: Job) {
  hang(core, job);
  core.fail();
}

/** A list that shows the cluster as `change` leaves its true item. */
const listing = (change = (item) => item.facts && item, problem?: string) => ({
  list(core) {
    const { cluster } = core.starts[0];
    return {
      items: [change({ ...cluster, facts: core.facts })].filter(Boolean),
      problems: problem ? [`${cluster.id} ${problem}`] : [],
    };
  },
});
const TWO = { ready: true, groups: { default: { ready: 2, total: 2 } } };

const changesBounds = (job: Job) => job.change?.third?.max === 4 && job.attempt === 1;
const upgrades = (attempt: number) => (job: Job) => job.kind === 'upgrade' && job.attempt === attempt;
/** Does the job, and then makes this change too. */
const also = (change) => (core: ScriptedCluster, job: Job) => core.start(job).then(() => core.change(change));
const withSettings = (settings) => (core: ScriptedCluster, job: Job) =>
  core.start({ ...job, change: { third: { ...job.change.third, ...settings } } });

/** These cores give every fact. */
const FLAWED_GROUPS: [string, Flaws][] = [
  ['a provision of two groups.*Not allowed', onStart(hasTwoGroups, refuse)],
  ['a new group.*Waiting for 1 node of group "third"', onStart((job) => job.change, ignore)],
  [
    'a new group.*"ready" of group "default", which went from 1 to 0',
    onStart((job) => job.change, also({ remove: ['default'] })),
  ],
  ['a new group.*does not report "machine"', onStart((job) => job.change, withSettings({ parameters: {} }))],
  ['a change of min and max.*min 1 and max 4, not 0 and 3', onStart(changesBounds, ignore)],
  [
    'a change of min and max.*"parameters" of group "third"',
    onStart(changesBounds, also({ settings: { third: { parameters: {} } } })),
  ],
  [
    'a change of min and max.*"total" of group "third"',
    onStart(changesBounds, (core, job) => (hang(core, job), core.resize('third', 2, { ready: 1 }))),
  ],
  [
    'a change of min and max.*failed with no-capacity',
    onStart(changesBounds, (core, job) => core.start(job).then(() => void setTimeout(() => core.fail(), 0))),
  ],
  ['a repeated change.*Not allowed', onStart((job) => job.change && job.attempt > 1, refuse)],
  [
    'a plain scale keeps.*"max" of group "third", which went from 4 to 9',
    onStart((job) => job.groups.third === 2, also({ settings: { third: { max: 9 } } })),
  ],
  [
    'takes new parameters.*Group "default" does not report',
    onStart(
      (job) => job.change?.default,
      (core, job) => core.start({ ...job, change: { default: { min: 0, max: 3 } } }),
    ),
  ],
  [
    'a removed group.*still list "third"',
    onStart(
      (job) => job.remove,
      (core, job) => core.start({ ...job, remove: undefined }),
    ),
  ],
  ['a removed group.*of group "second"', onStart((job) => job.remove, also({ remove: ['second'] }))],
  ['a repeated removal.*failed with no-capacity', onStart((job) => job.remove && job.attempt > 1, fail)],
];
const FLAWED_UPGRADES: [string, Flaws][] = [
  ['reaches the version.*at v1.34.3. The core aims the cluster at v1.34.3', onStart(upgrades(1), ignore)],
  [
    'reaches the version.*Waiting for 1 node of group "default" to be up to date',
    onStart(upgrades(1), (core, job) => (hang(core, job), core.advance(0.8))),
  ],
  [
    'reaches the version.*"desired" of group "default"',
    onStart(upgrades(1), also({ groups: { default: { ready: 3, total: 3 } } })),
  ],
  [
    'reaches the version.*runs v1.35.2. Choose a later',
    { start: (core, job) => core.start({ ...job, version: 'v1.35.2' }) },
  ],
  ['a repeated upgrade.*Not allowed', onStart(upgrades(2), refuse)],
  [
    'a later scale keeps.*"desiredVersion", which went from "v1.35.0" to "v1.34.3"',
    onStart(
      (job) => job.kind === 'scale' && job.version,
      (core, job) => core.start(job).then(() => core.upgradeAtCore('v1.34.3')),
    ),
  ],
];

type Case = [string, Flaws, Scope?, Partial<ScriptedCluster>?];

/** A part of the failure that is expected, the flaw, what the checks are told about the core, and its script. */
const FLAWED: Case[] = [
  ...FLAWED_GROUPS.map((flawed): Case => [...flawed, GROUPS, EVERY_FACT]),
  ...FLAWED_UPGRADES.map((flawed): Case => [...flawed, UPGRADE, EVERY_FACT]),
  ['reaches the version.*its facts have no "version"', {}, UPGRADE],
  ['never started is absent: The cluster should be absent', { observe: () => ({ ready: false, groups: {} }) }],
  [
    'never started is absent: After 1 s, the observation had not succeeded. The core did not answer',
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
  [
    'a scale up.*3 of 3 worker nodes ready in "default" \\(4 desired\\)',
    onStart(
      (job) => job.kind === 'scale',
      (core) => (core.facts = { ready: true, groups: { default: { ready: 3, total: 3, desired: 4 } } }),
    ),
  ],
  [
    'a provision reaches.*failed with no-capacity',
    onStart(
      (job, core) => !seen(core, 'stop', job),
      (core, job) => (hang(core, job), core.rollBack()),
    ),
  ],
  ['a provision reaches its target: After 1 s.*as absent', { observe: page, stop: page }],
  [
    'rolls nothing back: .*the stop had not succeeded.*page',
    { stop: (core, cluster, token) => (core.facts ? page() : core.stop(cluster, token)) },
  ],
  [
    'a delete makes the cluster absent: .*the delete had not succeeded. Only a gateway',
    {
      observe: (core, cluster, read) => (core.starts.at(-1)?.kind === 'delete' ? page() : core.observe(cluster, read)),
      start(core, job) {
        if (job.kind !== 'delete') return core.start(job);
        if (seen(core, 'start', job)) throw new Error('Only a gateway answers.');
        hang(core, job);
      },
    },
  ],
  [
    'a stopped attempt is not listed as running: The stop succeeded',
    {
      observe: (core, cluster, read) =>
        core.observe(cluster, read).then((facts) => facts && { ...facts, running: core.tokens('start') }),
    },
  ],
  [
    'a provision of two groups.*had not succeeded',
    onStart(hasTwoGroups, (core, job) => core.start({ ...job, groups: { default: 1 } })),
  ],
  ['a provision of two groups.*Not allowed', onStart(hasTwoGroups, refuse), CONCURRENT],
  [
    'a scale changes only its own group.*as ready, with 0 of 0 worker nodes ready in "default"',
    onStart(scalesOneOfTwo, (core, job) => core.start({ ...job, groups: { default: 0, ...job.groups } })),
  ],
  [
    'a scale changes only its own group.*had not succeeded',
    onStart(scalesOneOfTwo, (core, job) => core.start({ ...job, groups: { default: job.groups.second } })),
  ],
  [
    'a delete removes a cluster of two groups',
    onStart((job, core) => job.kind === 'delete' && core.facts?.groups.second, ignore),
  ],
  [
    'two groups scale at once.*had not succeeded',
    onStart(scalesOneOfTwo, (core, job) => (stopAll(core), slowly(core, job))),
    CONCURRENT,
  ],
  [
    'two groups scale at once.*Not allowed',
    onStart(scalesOneOfTwo, (core, job) => (job.groups.default ? refuse() : slowly(core, job))),
    CONCURRENT,
  ],
  [
    'two groups scale at once.*2 of 2 worker nodes ready in "second"',
    onStart(scalesOneOfTwo, (core, job) => {
      const { groups } = job.spec;
      return core.start({ ...job, groups: { default: groups.default.workers, second: groups.second.workers } });
    }),
    CONCURRENT,
  ],
  [
    "a stop of one group's attempt.*had not succeeded",
    { ...onStart(scalesOneOfTwo, slowly), stop: (core, cluster, token) => (stopAll(core), core.stop(cluster, token)) },
    CONCURRENT,
  ],
  ['a provisioned cluster is listed.*has none', {}, LIST],
  [
    'a provisioned cluster is listed.*has no cluster with the id',
    listing((item) => ({ ...item, id: item.name })),
    LIST,
  ],
  ["a provisioned cluster is listed.*its job's name", listing((item) => ({ ...item, name: item.id })), LIST],
  ['a provisioned cluster is listed.*tenant "default"', listing((item) => ({ ...item, tenant: 'other' })), LIST],
  ['a provisioned cluster is listed.*is listed again', listing(undefined, 'is listed again'), LIST],
  ['the scale shows.*with 2 of 2.*a read as ready, with 3 of 3', listing((item) => ({ ...item, facts: TWO })), LIST],
  ['the deleted cluster is gone.*still has', listing((item) => ({ ...item, facts: item.facts ?? TWO })), LIST],
  ['a provision that cannot succeed.*The provision succeeded', {}, FAILING],
  ['a provision that cannot succeed.*had not succeeded', onStart(isDoomed, hang), FAILING],
  [
    'a provision that cannot succeed.*under the token "job-7"',
    onStart(isDoomed, (core, job) => fail(core, { ...job, token: 'job-7' })),
    FAILING,
  ],
  [
    'a provision that cannot succeed.*under the token "job-7"',
    onStart(isDoomed, (core, job) => (hang(core, { ...job, token: 'job-7' }), core.rollBack())),
    FAILING,
  ],
  [
    'an old failure is not pinned.*The delete failed with no-capacity',
    {
      ...onStart(
        (job) => job.parameters.doomed,
        (core, job) => (isDoomed(job) ? fail(core, job) : slowly(core, job)),
      ),
      async observe(core, cluster, read) {
        const answer = await core.observe(cluster, read);
        return answer?.failure
          ? { ...answer, failure: { ...answer.failure, token: core.tokens('start').at(-1) } }
          : answer;
      },
    },
    FAILING,
  ],
  ['the provision has a log.*no log for the token', { logs: () => null }, LOGS],
  ['never started has no log.*gave a log for an unknown token', { logs: () => 's3cret' }, LOGS],
];

test.concurrent.for(FLAWED)('a flawed core fails with /%s/', async ([expected, flaws, scope, script], { expect }) => {
  const failure = await firstFailure(trialOn(flaws, { script }).trial, scope);
  expect(failure).toMatch(new RegExp(expected));
  expect(failure).not.toContain('s3cret');
});

test('every check has a flawed core above', () => {
  const beginnings = FLAWED.map(([expected]) => expected.split(/: |\.\*/)[0]);
  expect(
    contractChecks({ ...UPGRADE, ...FAILING, features: FEATURES }).filter(
      ({ name }) => !beginnings.some((text) => name.includes(text)),
    ),
  ).toEqual([]);
});

let calls = 0;
test.for<Case>([
  ['is sound', {}],
  [
    'has a log for each attempt',
    { logs: (core, _cluster, attempt) => (seen(core, 'start', attempt) ? 'ok' : null) },
    LOGS,
  ],
  [
    'has every feature but list, named in any order',
    {},
    { ...GROUPS, ...UPGRADE, features: ['upgrade', 'groups', 'concurrent-groups'] },
    EVERY_FACT,
  ],
  [
    'upgrades its only group with surge nodes',
    {
      start: (core, job) =>
        hasTwoGroups(job) ? refuse() : upgrades(1)(job) ? (slowly(core, job), core.advance(0.8)) : core.start(job),
    },
    UPGRADE,
    EVERY_FACT,
  ],
  [
    'gives every fact, and runs groups side by side',
    onStart(scalesOneOfTwo, slowly),
    CONCURRENT,
    { reports: NEW_FACTS },
  ],
  [
    'runs one attempt at a time, and declares no feature',
    onStart(scalesOneOfTwo, (core, job) => (stopAll(core), slowly(core, job))),
  ],
  ['refuses a second group', onStart(hasTwoGroups, refuse)],
  ['lists, and refuses a second group', { ...listing(), ...onStart(hasTwoGroups, refuse) }, LIST],
  [
    'lists, and would fail a read that is not direct',
    { ...listing(), observe: (core, cluster, read) => (read.direct ? core.observe(cluster, read) : never()) },
    LIST,
  ],
  ['fails a provision of two groups', onStart(hasTwoGroups, fail)],
  ['refuses what cannot succeed', onStart((job) => job.parameters.doomed, refuse), FAILING],
  ['reports a failure', onStart(isDoomed, fail), FAILING],
  [
    'knows of a failure, and cannot read the cluster that it left',
    {
      ...onStart(isDoomed, fail),
      async observe(core, cluster, read) {
        const answer = await core.observe(cluster, read);
        if (answer?.failure) throw new FailedWithoutFacts('The state is broken.', answer.failure);
        return answer;
      },
    },
    FAILING,
  ],
  ['rolls a failure back', onStart(isDoomed, (core, job) => (hang(core, job), core.rollBack())), FAILING],
  [
    'answers with a page for a cluster that it lacks',
    {
      observe: async (core, cluster, read) => (await core.observe(cluster, read)) ?? page(),
      stop: (core, cluster, token) => core.stop(cluster, token).then(() => core.facts ?? page()),
    },
  ],
  [
    'goes on after a match, and takes no new attempt until that one is stopped',
    onStart(
      (job, core) => !seen(core, 'start', job) && core.facts?.running?.length,
      () => Promise.reject(new Error('Busy.')),
    ),
    {},
    { reports: ['running'], lingers: true },
  ],
  ['has a kubeconfig', { kubeconfig: () => '{"clusters": [{}], "contexts": [{}]}' }],
  ['refuses the start of a stopped token', onStart((job, core) => seen(core, 'stop', job), refuse)],
  [
    'is busy at every other start',
    onStart(
      () => calls++ % 2,
      () => Promise.reject(new CoreBusy('Later.', 5)),
    ),
  ],
])('a core that %s passes, and is left with no cluster', async ([, flaws, scope, script]) => {
  const { clusters, trial } = trialOn(flaws, { script });
  expect(await firstFailure(trial, scope)).toBeNull();
  expect([Object.values(clusters).filter(({ facts }) => facts), trial.needsCleanUp]).toEqual([[], false]);
});

test.for<[string, Flaws, Scope?]>([
  ['listed as running: the core lists no running attempts', {}],
  ['both targets: not tested.*Not allowed', onStart(hasTwoGroups, refuse)],
  ['a read shows it: .*no tenant', listing((item) => item.facts && { ...item, tenant: undefined }), LIST],
  ['keeps the parameters: .*reports no max', {}, GROUPS],
  ['takes new parameters: .*reports no group', {}, GROUPS],
  ['takes new parameters: not tested', {}, { features: ['groups'] }],
  ['only its own group: not tested', onStart(hasTwoGroups, refuse)],
  ['undoes the other: .*may have run in turn', {}, CONCURRENT],
  ["the other's running: .*may have come too late", {}, CONCURRENT],
])('a check that passes without proof says so: /%s/', async ([remark, flaws, scope]) => {
  const remarks: string[] = [];
  expect(await firstFailure(trialOn(flaws).trial, scope, remarks)).toBeNull();
  expect(remarks).toContainEqual(expect.stringMatching(remark));
});

test("each job's spec has the whole shape, and a delete's has none", async () => {
  const { clusters, trial } = trialOn({});
  await firstFailure(trial);
  const sizes = ({ spec }: Job) => Object.entries(spec.groups).map(([name, { workers }]) => `${name}=${workers}`);
  expect(clusters[trial.cluster.id].starts.map(sizes)).toEqual([
    ['default=1', 'second=1'],
    ['default=1', 'second=2'],
    [],
  ]);
});

test('one passing 404 does not complete the clean-up', async () => {
  let lied = false;
  const { trial } = trialOn({
    ...onStart((job) => job.kind === 'delete', hang),
    observe: (core, cluster, read) =>
      core.starts.at(-1)?.kind === 'delete' && !lied ? ((lied = true), null) : core.observe(cluster, read),
  });
  await trial.complete(trial.job('provision', { default: 1 }));
  await expect(trial.cleanUp()).rejects.toThrow('the delete had not succeeded');
});

test('an interrupted trial stops every attempt before it deletes the cluster', async () => {
  const interrupt = new AbortController();
  const abort = (core, job) => core.start(job).then(() => (interrupt.abort(new Error('Interrupted.')), never()));
  const { sound, trial } = trialOn(
    onStart((job) => job.kind === 'scale', abort),
    { signal: interrupt.signal },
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
