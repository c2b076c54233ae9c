// The stack that the cases share, and the steps that they have in common.
import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { accepted, Api, eventually, type Reply } from '../../support/api.js';
import { NEW_FACTS } from '../../support/scripted-cluster.js';
import type { ScriptedCore } from '../../support/scripted-core.js';
import { RESTING, useScriptedStack } from '../../support/scripted-stack.js';

export type Served = ReturnType<ScriptedCore['cluster']>;

/** A second in real time, which leaves an attempt time to begin. */
const SOON_IN_ERROR = { ...RESTING.error, error: '10m' };
/** A scale that adds more than 5 workers never leaves `processing`, so one cluster can hold two statuses at rest. */
const unlessLarge = (phases: object) => ({ ...phases, freeWorkers: 5, perExtraWorker: '1d' });
const features = ['concurrent-groups', 'groups', 'upgrade'];

/** A core that is named for a status lets its work rest there. `main` has no feature, and `serial` lacks only concurrency. */
function cores(url: string) {
  const http = (timeouts: object, more = {}) => ({
    type: 'http',
    url,
    timeouts: { provision: RESTING.main, upgrade: RESTING.main, ...timeouts },
    ...more,
  });
  return {
    concurrent: http({}, { features }),
    serial: http({}, { features: ['groups', 'upgrade'] }),
    'no-groups': http({}, { features, allowNoGroups: true }),
    'gpu-slowing': http({}, { features, groupTimeouts: { gpu: { slowing: RESTING.slowing.slowing } } }),
    'default-timeouts': http({ scale: { slowing: '10m', pending: '20m', error: '30m' } }),
    'provision-error': http({ provision: SOON_IN_ERROR }),
    'delete-error': http({ delete: SOON_IN_ERROR }),
    'scale-error': http({ scale: unlessLarge(SOON_IN_ERROR) }),
    'concurrent-error': http({ scale: unlessLarge(SOON_IN_ERROR) }, { features }),
    'concurrent-pending': http({ scale: unlessLarge(RESTING.pending) }, { features }),
    'concurrent-slowing': http({ scale: unlessLarge(RESTING.slowing) }, { features }),
  };
}

const env = { PORTAL: randomBytes(16).toString('hex'), BOARD: randomBytes(16).toString('hex') };
const tokens = [
  { name: 'portal', tenant: 'acme', role: 'operator', tokenEnv: 'PORTAL' },
  { name: 'board', tenant: 'acme', role: 'viewer', tokenEnv: 'BOARD' },
];
export const { stack, core } = await useScriptedStack({ cores, env, config: { tokens, pollInterval: '3m' } });
export const [api, viewer] = [env.PORTAL, env.BOARD].map(
  (secret) => new Api(stack.http.url, { authorization: `Bearer ${secret}` }),
);

interface Order {
  core?: string;
  version?: string;
  /** A number stands for one group named "default". */
  groups?: number | Record<string, number | { workers: number; min?: number; max?: number; parameters?: object }>;
  /** By default the core reports every fact. */
  script?: Partial<Served>;
}

async function create(name: string, { groups = 3, script, ...fields }: Order) {
  const cluster = core.cluster(name, { reports: NEW_FACTS, ...script });
  const list = Object.entries(typeof groups === 'number' ? { default: groups } : groups).map(([group, size]) => ({
    name: group,
    ...(typeof size === 'number' ? { workers: size } : size),
  }));
  return { cluster, operation: accepted(await api.create({ name, groups: list, ...fields })) };
}

/** Provisions a cluster, on which every later attempt hangs until the test ends it. */
export async function running(name: string, order: Order = {}): Promise<Served> {
  const { cluster, operation } = await create(name, order);
  await api.until(operation, 'succeeded');
  await api.untilCluster(name, { status: 'running' });
  return Object.assign(cluster, { hangs: true });
}

/** A provision that the core has begun and takes no further. */
export async function provisioning(name: string, order: Order = {}) {
  const { cluster, operation } = await create(name, { ...order, script: { hangs: true, ...order.script } });
  await begun(operation);
  return { cluster, operation };
}

/** Waits until the core has begun this attempt, and gives its job. */
export function begun(operation, attempt = 1) {
  return eventually(() => {
    const start = core.cluster(operation.cluster).begun.find(({ token }) => token === tokenOf(operation, attempt));
    expect(start, `attempt ${attempt} of the ${operation.kind} of ${operation.cluster}`).toBeDefined();
    return start!.body;
  });
}

/** The operation of an order, once the core has begun it. */
export async function underWay(reply: Promise<Reply>) {
  const operation = accepted(await reply);
  await begun(operation);
  return operation;
}

export const scaling = (name: string, order: object) => underWay(api.scale(name, order));

/** Has the core carry out an order, and gives its job. */
export async function carriedOut(reply: Promise<Reply>) {
  return begun(await finish(await underWay(reply)));
}

/** Has the core fail the operation's first attempt. */
export function fail(operation, code?: string, message?: string) {
  core.cluster(operation.cluster).fail(code, message, tokenOf(operation));
  return api.until(operation, 'failed');
}

/** Has the core finish an attempt of the operation. */
export function finish(operation, attempt = 1) {
  core.cluster(operation.cluster).finish({ token: tokenOf(operation, attempt) });
  return api.until(operation, 'succeeded');
}

/** Retries, and gives the operation as it stands once the retry has an outcome. */
export async function retried(operation) {
  const before = (await api.operation(operation)).events.length;
  accepted(await api.retry(operation));
  return eventually(async () => {
    const now = await api.operation(operation);
    expect(now.events.length, JSON.stringify(now)).toBeGreaterThan(before);
    return now;
  });
}

export async function refreshed(name: string) {
  const { status, body } = await api.refresh(name);
  expect(status, JSON.stringify(body)).toBe(200);
  return body;
}

/** Waits until the core has been read this many more times. */
export async function reads(cluster: Served, more: number) {
  const count = () => cluster.calls.filter(({ verb }) => verb === 'observe').length;
  const wanted = count() + more;
  await eventually(() => expect(count()).toBeGreaterThanOrEqual(wanted));
}

/** Has the core add these facts to each answer that has facts. */
export function alsoReport(cluster: Served, facts: object) {
  cluster.intercept = (call, obey) => {
    const reply = obey();
    return call.verb === 'observe' && reply.status === 200 ? { ...reply, body: { ...reply.body!, ...facts } } : reply;
  };
}

export const tokenOf = ({ id }, attempt = 1) => `${id}-${attempt}`;
export const start = (operation, attempt = 1) => `start ${tokenOf(operation, attempt)}`;
export const stop = (operation, attempt = 1) => `stop ${tokenOf(operation, attempt)}`;
/** The starts and stops that took effect after the provision's start. */
export const writes = (cluster: Served) => cluster.log.slice(1);
