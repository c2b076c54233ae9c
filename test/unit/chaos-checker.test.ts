import { describe, expect, it } from 'vitest';
import { breaches } from '../chaos/checker.js';
import { Journal } from '../chaos/journal.js';

type Story = [at: number, attempt: number, status: string, cause: string][];

const iso = (time: number) => new Date(time).toISOString();
const deadlinesFrom = (at: number) => ({ slowing: iso(at + 1500), pending: iso(at + 3000), error: iso(at + 5000) });
const counts = (ready: number, total = ready) => ({ ready, total });
const facts = (gpu: object, web: object) => ({ ready: true, groups: { gpu, web } });

/** A read after each event of a scale that adds 2 nodes. */
function readsOf(id: string, target: object, story: Story) {
  return story.map(([at, attempt, status], index) => {
    const events = story.slice(0, index + 1).map(([at, attempt, status, cause], index) => {
      const reason = status === 'failed' ? { code: 'quota' } : undefined;
      return { sequence: index + 1, at: iso(at), attempt, status, cause, reason };
    });
    const deadlines = deadlinesFrom(story.find((event) => event[1] === attempt)![0]);
    const scale = { id, cluster: 'shop', kind: 'scale', target, addedWorkers: 2, submittedAt: iso(story[0][0]) };
    return { at: at + 50, operation: { ...scale, status, attempt, deadlines, events, progress: counts(0) } };
  });
}

/** "gpu" goes from 1 to 3: it becomes slowing, fails, is retried and succeeds. Meanwhile "web" goes from 5 to 7. */
function goodRun(): any {
  const gpu = readsOf('g', { gpu: 3 }, [
    [0, 1, 'processing', 'submitted'],
    [1500, 1, 'slowing', 'timer'],
    [1600, 1, 'failed', 'core'],
    [3000, 2, 'processing', 'restarted'],
    [3500, 2, 'succeeded', 'core'],
  ]);
  const web = readsOf('w', { web: 7 }, [
    [2000, 1, 'processing', 'submitted'],
    [2500, 1, 'succeeded', 'core'],
  ]);
  const order = (id: string, target: object, sentAt: number) => ({
    ...{ key: `key-${id}`, name: 'shop', cluster: 'id', core: 'concurrent', kind: 'scale', target, answers: [id, id] },
    ...{ trigger: 'manual', supersede: true, knownAt: -500, sentAt, answeredAt: sentAt + 50 },
  });
  const began = (token: string, groups: object, before: any) => {
    const sizes = Object.entries({ gpu: before.groups.gpu.total, web: before.groups.web.total, ...groups });
    const spec = { groups: Object.fromEntries(sizes.map(([name, workers]) => [name, { workers }])) };
    return { what: 'began', token, job: { kind: 'scale', groups, attempt: Number(token.at(-1)), spec }, before };
  };
  const core = {
    longBefore: { at: -500, what: 'showed', facts: facts(counts(2), counts(5)) },
    gpuSubmitted: { at: 10, what: 'showed', facts: facts(counts(1), counts(5)) },
    gpuBegan: { at: 100, ...began('g-1', { gpu: 3 }, facts(counts(1), counts(5))) },
    gpuFailed: { at: 1550, what: 'failed', token: 'g-1', code: 'quota' },
    webSubmitted: { at: 2010, what: 'showed', facts: facts(counts(1, 3), counts(5)) },
    webBegan: { at: 2100, ...began('w-1', { web: 7 }, facts(counts(1, 3), counts(5))) },
    webEnded: { at: 2300, what: 'ended', token: 'w-1' },
    webArrived: { at: 2400, what: 'showed', facts: facts(counts(1, 3), counts(7)) },
    refreshed: { at: 2710, what: 'showed', facts: facts(counts(1, 3), counts(7)) },
    gpuStopped: { at: 3100, what: 'stopped', token: 'g-1' },
    resync: { at: 3150, what: 'showed', facts: facts(counts(1, 3), counts(7)) },
    restart: { at: 3200, ...began('g-2', { gpu: 3 }, facts(counts(1, 3), counts(7))) },
    restartEnded: { at: 3300, what: 'ended', token: 'g-2' },
    gpuArrived: { at: 3400, what: 'showed', facts: facts(counts(3), counts(7)) },
  };
  for (const entry of Object.values(core)) Object.assign(entry, { cluster: 'id' });
  const cluster = {
    ...{
      id: 'id',
      name: 'shop',
      status: 'failed',
      health: 'degraded',
      observedAt: iso(2400),
      operations: [{ id: 'g' }],
    },
    groups: [
      { name: 'gpu', workers: 1, ...counts(1, 3) },
      { name: 'web', workers: 7, ...counts(7) },
    ],
  };
  return Object.assign(new Journal(), {
    orders: [order('g', { gpu: 3 }, 0), order('w', { web: 7 }, 2000)],
    signals: [{ verb: 'retry', operation: 'g', after: 3, at: 3010 }],
    reads: [...gpu, ...web],
    views: [{ name: 'shop', refresh: true, sentAt: 2700, at: 2750, cluster }],
    listed: ['g', 'w'],
    core: Object.values(core),
    // Names for the parts that the tests spoil.
    ...core,
    cluster,
    gpu: gpu.map(({ operation }) => operation),
  });
}

const drop = (run, entry) => run.core.splice(run.core.indexOf(entry), 1);
const add = (run, entry) => run.core.push({ cluster: 'id', ...entry });
const onCore = (run, core: string) => run.orders.forEach((order) => (order.core = core));

/** The scale of "gpu" ends as canceled, in place of its retry. */
function endGpu(run, cause: string, reason?: object) {
  const failed = run.gpu[2];
  const events = [...failed.events, { sequence: 4, at: iso(2800), attempt: 1, status: 'canceled', cause }];
  run.reads.splice(3, 2, { at: 2850, operation: { ...failed, status: 'canceled', reason, events } });
  run.signals = [];
  drop(run, run.restart);
}
const supersedeGpu = (run) => endGpu(run, 'superseded', { code: 'superseded', message: 'Superseded by operation w.' });

/** The scale of "gpu" succeeds by a resync with this many nodes. */
function resyncGpu(run, nodes: number) {
  run.gpu[4].events[4].cause = 'resynced';
  run.gpuArrived.facts.groups.gpu = counts(nodes);
}

/** The last order is a delete, and the core says this many times that the cluster is absent. */
function deleteInPlaceOfWeb(run, absences: number) {
  for (const each of [run.orders[1], run.reads[5].operation, run.reads[6].operation])
    Object.assign(each, { kind: 'delete', target: {} });
  drop(run, run.webBegan);
  for (let count = 0; count < absences; count++) add(run, { at: 2450, what: 'showed', facts: null });
}

type Case = [what: string, spoil: (run) => unknown, words: string];

const BREACHES: Record<string, Case[]> = {
  'No request is lost': [
    ['an order that vanished', (run) => (run.listed = []), 'is gone'],
    ['an order that became another', (run) => (run.orders[0].target = { gpu: 4 }), 'is not what key-g asked'],
    ['an operation that never ended', (run) => run.reads.pop(), 'never ended'],
    ['a key with two operations', (run) => run.orders[0].answers.push('twin'), 'got the operations'],
    ['an operation that nobody was told of', (run) => run.listed.push('twin'), 'one operation too many'],
    ['a lost retry', (run) => (run.signals[0].after = 4), 'the retry of g had no effect'],
    ['a lost cancel', (run) => (run.signals[0].verb = 'cancel'), 'the cancel of g had no effect'],
    ['a lost event', (run) => (run.gpu[2].events[2].at = iso(1700)), 'events that it later lost'],
  ],
  'No stall leaves sight': [
    ["a failure that another group's scale erased", supersedeGpu, 'nobody had asked'],
    ['the same without concurrent groups', (run) => (supersedeGpu(run), onCore(run, 'serial')), 'nobody had asked'],
    ['a cancel that nobody sent', (run) => endGpu(run, 'canceled'), 'nobody had asked'],
    ['an operation that its cluster omits', (run) => (run.cluster.operations = []), 'did not list g'],
    ['a cluster that vanished with its stall', (run) => (run.views[0].cluster = null), 'did not list g'],
    ['a status that hides a stall', (run) => (run.cluster.status = 'running'), 'running while g was in failed'],
    ['a moved deadline', (run) => (run.gpu[1].deadlines.error = iso(5001)), 'moved a deadline'],
    ['deadlines that ignore added nodes', (run) => (run.gpu[4].addedWorkers = 9), 'moved a deadline'],
    ['a timer that fired early', (run) => (run.reads[1].at = 1499), 'entered slowing off its deadline'],
    ['a success with a node missing', (run) => (run.gpuArrived.facts.groups.gpu.ready = 2), 'had not shown'],
    ['a success at a passing size', (run) => (run.gpuArrived.facts.groups.gpu.desired = 9), 'had not shown'],
    ['a success before the facts', (run) => (run.gpuArrived.at = 3511), 'had not shown'],
    ["a success on another cluster's facts", (run) => (run.gpuArrived.cluster = 'other'), 'had not shown'],
    ['a resync short of the target', (run) => resyncGpu(run, 2), 'had not shown'],
    ['a delete after one 404', (run) => deleteInPlaceOfWeb(run, 1), 'w succeeded, and the core had not shown'],
    ["a failure on a gateway's word", (run) => drop(run, run.gpuFailed), 'the core had not said so'],
  ],
  'Retry does no harm': [
    ['a token that began twice', (run) => run.core.push(run.gpuBegan), 'g-1 began twice'],
    ['an attempt under a second token', (run) => (run.restart.job.attempt = 1), 'g-2 is not the token of'],
    ['a restart of finished work', (run) => (run.restart.before.groups.gpu = counts(3)), 'built again'],
    ['a restart that cuts a group', (run) => (run.restart.before.groups.gpu = counts(11, 12)), 'cut gpu from 11 to 3'],
  ],
  "Counts are the core's": [
    ['a count that was never read', (run) => (run.cluster.groups[0].ready = 2), 'did not give at'],
    ['counts with the wrong time', (run) => (run.cluster.observedAt = iso(500)), 'did not give at'],
    ['counts with no time', (run) => (run.cluster.observedAt = null), 'counts with no time'],
    ["an absence on a gateway's word", (run) => (run.cluster.health = 'missing'), 'did not give at'],
    ['a size that was only ordered', (run) => (run.cluster.groups[0].workers = 3), 'never stood there'],
    ['a refresh that read nothing', (run) => drop(run, run.refreshed), 'gave old counts'],
    ['invented progress', (run) => (run.gpu[1].progress = counts(2, 3)), 'the core never gave'],
    [
      'an invented observation',
      (run) => (run.gpu[1].observed = { snapshot: { at: iso(0), exists: true, groups: { gpu: counts(2) } } }),
      'g showed counts that the core did not give',
    ],
    ['added nodes from an old reading', (run) => (run.gpu[4].addedWorkers = 1), 'no read at its submission'],
    ['a spec from an old reading', (run) => (run.restart.job.spec.groups.web.workers = 5), 'gave web 5 workers'],
  ],
  'One writer': [
    ['two attempts on one group', (run) => drop(run, run.gpuStopped), 'g-2 began while g-1 ran'],
    ['two groups at once on a core without that feature', (run) => onCore(run, 'serial'), 'w-1 began while g-1 ran'],
    ['a delete beside a scale', (run) => (run.webBegan.job.kind = 'delete'), 'w-1 began while g-1 ran'],
    [
      'an attempt beside one that has succeeded and still runs',
      (run) => (drop(run, run.webEnded), add(run, { ...run.webBegan, at: 4000, token: 'x-1' })),
      'x-1 began while w-1 ran',
    ],
    [
      'an attempt that outlives its cancel',
      (run) => (endGpu(run, 'canceled'), drop(run, run.gpuStopped)),
      'g-1 was left running',
    ],
  ],
};

describe("the chaos run's checker", () => {
  it.each<[string, (run) => unknown]>([
    ['a good run', () => {}],
    ['a cancel that was sent', (run) => (endGpu(run, 'canceled'), run.cancels.push('g'))],
    ['a resync past the target', (run) => resyncGpu(run, 12)],
    [
      'a supersede, on a core without concurrent groups, of a failure that showed a retry under way',
      (run) => {
        supersedeGpu(run);
        onCore(run, 'serial');
        drop(run, run.gpuStopped);
        run.core.splice(run.core.indexOf(run.webBegan), 0, { ...run.gpuStopped, at: 2050 });
        run.gpu[2].retrying = true;
      },
    ],
    ['a delete after two 404s', (run) => deleteInPlaceOfWeb(run, 2)],
    ['an attempt that runs on after its success', (run) => drop(run, run.restartEnded)],
    [
      'a restart that a later change turned into a cut',
      (run) => ((run.restart.before.groups.gpu = counts(12)), add(run, { at: 3160, what: 'changed', groups: ['gpu'] })),
    ],
    [
      'added nodes from the last reading, when the core could not be read',
      (run) => (run.gpu.forEach((read) => (read.addedWorkers = 1)), add(run, { at: 20, what: 'throttled' })),
    ],
  ])('finds nothing in %s', (_what, vary) => {
    const run = goodRun();
    vary(run);
    expect(breaches(run)).toEqual([]);
  });

  it('reports an answer outside the contract', () => {
    expect(breaches(Object.assign(goodRun(), { unexpected: ['got 500'] }))).toEqual(['got 500']);
  });

  describe.each(Object.entries(BREACHES))('under "%s"', (promise, cases) => {
    it.each(cases)('finds %s', (_what, spoil, words) => {
      const run = goodRun();
      spoil(run);
      expect(breaches(run)).toContainEqual(expect.stringMatching(`^${promise}: .*${words}`));
    });
  });
});
