// Small journals that keep every promise, and ways to vary them, for the checker's own tests.
import { Journal } from './journal.js';

type Story = [at: number, attempt: number, status: string, cause: string][];

export const iso = (time: number) => new Date(time).toISOString();
const deadlinesFrom = (at: number) => ({ slowing: iso(at + 1500), pending: iso(at + 3000), error: iso(at + 5000) });
export const counts = (ready: number, total = ready) => ({ ready, total });
const facts = (gpu: object, web: object) => ({ ready: true, groups: { gpu, web } });

/** A read after each event of a scale that adds 2 nodes. */
export function readsOf(id: string, target: object, story: Story) {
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
export function goodRun(): any {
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

export const drop = (run, entry) => run.core.splice(run.core.indexOf(entry), 1);
export const add = (run, entry) => run.core.push({ cluster: 'id', ...entry });
export const onCore = (run, core: string) => run.orders.forEach((order) => (order.core = core));

/** The read for the scale of "web" fails, just after the cluster has shown its 5 nodes. It counts from `ready` nodes. */
export function orderWebBlind(run, ready: number) {
  run.gpuSubmitted.facts.groups.web = counts(4, 5);
  run.longBefore.facts.groups.web = counts(3, 5);
  Object.assign(run.orders[1], { knownAt: 1900 });
  Object.assign(run.webSubmitted, { at: 1900 });
  add(run, { at: 2010, what: 'dropped' });
  add(run, { ...run.webSubmitted, at: 2060 });
  for (const { operation } of run.reads) if (operation.id === 'w') operation.addedWorkers = 7 - ready;
}

/** The scale of "gpu" ends as canceled, in place of its retry. */
export function endGpu(run, cause: string, reason?: object) {
  const failed = run.gpu[2];
  const events = [...failed.events, { sequence: 4, at: iso(2800), attempt: 1, status: 'canceled', cause }];
  run.reads.splice(3, 2, { at: 2850, operation: { ...failed, status: 'canceled', reason, events } });
  run.signals = [];
  drop(run, run.restart);
}
export const supersedeGpu = (run) =>
  endGpu(run, 'superseded', { code: 'superseded', message: 'Superseded by operation w.' });

/** The scale of "gpu" succeeds by a resync with this many nodes. */
export function resyncGpu(run, nodes: number) {
  run.gpu[4].events[4].cause = 'resynced';
  run.gpuArrived.facts.groups.gpu = counts(nodes);
}

/** The last order is a delete, and the core says this many times that the cluster is absent. */
export function deleteInPlaceOfWeb(run, absences: number) {
  for (const each of [run.orders[1], run.reads[5].operation, run.reads[6].operation])
    Object.assign(each, { kind: 'delete', target: {} });
  drop(run, run.webBegan);
  for (let count = 0; count < absences; count++) add(run, { at: 2450, what: 'showed', facts: null });
}

export const SMALL = { flavor: 'small' };
const LARGE = { flavor: 'large' };

/**
 * One order a second, each of which succeeds: "web" gets new parameters, "gpu" is removed, the cluster is upgraded, and
 * "db" is scaled from 4 to 6. Each step has its order, operation, start and the core's reads before and after.
 */
export function reshapingRun(): any {
  const group = (nodes: number, parameters = SMALL) => ({ ...counts(nodes), upToDate: nodes, max: 50, parameters });
  const [web, db, gpu] = [group(1, LARGE), group(4), group(0)];
  const states = [
    ['v1.30.0', { web: group(1), db, gpu }],
    ['v1.30.0', { web, db, gpu }],
    ['v1.30.0', { web, db }],
    ['v1.31.0', { web, db }],
    ['v1.31.0', { web, db: group(6) }],
  ].map(([version, groups]) => ({ ready: true, version, groups }));
  const settings = { min: 0, max: 50, parameters: LARGE };
  const steps = {
    change: {
      order: { kind: 'set-group', target: { web: null }, settings: { parameters: LARGE } },
      operation: { target: { web: 1 }, change: { action: 'change', ...settings } },
      job: { change: { web: { ...settings, autoscaled: false } } },
    },
    removal: {
      order: { kind: 'remove-group', target: { gpu: 0 } },
      operation: { target: { gpu: 0 }, change: { action: 'remove' } },
      job: { remove: ['gpu'] },
    },
    upgrade: {
      order: { kind: 'upgrade', target: {}, version: 'v1.31.0' },
      operation: { kind: 'upgrade', target: {}, version: 'v1.31.0' },
    },
    scale: { order: { kind: 'scale', target: { db: 6 } }, operation: { target: { db: 6 }, addedWorkers: 2 } },
  };
  const run: any = new Journal();
  for (const [index, [id, step]] of Object.entries<any>(steps).entries()) {
    const at = index * 1000;
    const [before, after] = [index, index + 1].map((state) => () => JSON.parse(JSON.stringify(states[state])));
    const story: Story = [
      [at, 1, 'processing', 'submitted'],
      [at + 500, 1, 'succeeded', 'core'],
    ];
    const operation = { ...readsOf(id, {}, story)[1].operation, addedWorkers: 0, ...step.operation };
    const specs = Object.entries<any>(after().groups).map(([name, { total, parameters }]) => [
      name,
      { workers: total, parameters },
    ]);
    const spec = { groups: Object.fromEntries(specs) };
    const job = {
      kind: operation.kind,
      groups: operation.target,
      attempt: 1,
      version: after().version,
      spec,
      ...step.job,
    };
    const token = `${id}-1`;
    const core = {
      submitted: { at: at + 10, what: 'showed', facts: before(), real: before() },
      offered: { at: at + 100, what: 'offered', token, job },
      began: { at: at + 100, what: 'began', token, job, before: before() },
      ended: { at: at + 300, what: 'ended', token },
      arrived: { at: at + 400, what: 'showed', facts: after(), real: after() },
    };
    const times = { knownAt: at, sentAt: at, answeredAt: at + 50 };
    const order = { key: id, name: 'shop', cluster: 'id', core: 'concurrent', answers: [id], ...times, ...step.order };
    run.core.push(...Object.values(core).map((entry) => Object.assign(entry, { cluster: 'id' })));
    run.orders.push(order);
    run.reads.push({ at: at + 550, operation });
    run.listed.push(id);
    run[id] = { order, operation, job, ...core };
  }
  return run;
}

/** The core reports no parameters, so a job has to take them from the orders. */
export function hideParameters(run) {
  const groups = run.core.flatMap(({ facts }) => Object.values(facts?.groups ?? {}));
  for (const group of groups) delete group.parameters;
  const target = { web: 1, db: 4, gpu: 0 };
  const [{ operation }] = readsOf('p', target, [[-900, 1, 'succeeded', 'core']]);
  run.reads.unshift({ at: -800, operation: { ...operation, kind: 'provision', addedWorkers: 5 } });
  const provision = { kind: 'provision', target, settings: { parameters: SMALL }, sentAt: -900, answers: ['p'] };
  run.orders.unshift({ ...run.change.order, ...provision });
  run.listed.push('p');
  add(run, { ...run.change.submitted, at: -900 });
}

/** The step's attempt is a restart, which found the cluster as the step was to leave it. */
export function restartWhenDone({ job, began, arrived }) {
  job.attempt = 2;
  began.before = arrived.real;
}

/** A step ends as canceled, in favour of another. */
export function supersede({ operation }, successor: string) {
  Object.assign(operation, {
    status: 'canceled',
    reason: { code: 'superseded', message: `By operation ${successor}.` },
  });
  Object.assign(operation.events[1], { status: 'canceled', cause: 'superseded' });
}

export const reviveGpu = (run) => (run.scale.job.spec.groups.gpu = { workers: 0, parameters: SMALL });
export const revertWeb = (run) => (run.scale.job.spec.groups.web.parameters = SMALL);
