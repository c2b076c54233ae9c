// An attempt's log: the conditions and Events of what holds it up.
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import type { Job } from '../../../src/cores/core.js';
import { eventually } from '../../support/api.js';
import { call, type CapiContext, test } from './context.js';

const NO_ADDRESS = '* InfrastructureReady:\n  * no free address';

function logOf({ core }: CapiContext, { cluster, token, kind, groups }: Job, current = true) {
  return core.logs!(cluster, { token, kind, groups: Object.keys(groups), current }, call());
}

function record({ server, environment: { namespace } }: CapiContext, about: object, message: string, fields = {}) {
  const event = { involvedObject: { namespace, ...about }, type: 'Warning', reason: 'Failed', message, ...fields };
  return server.call('POST', `/api/v1/namespaces/${namespace}/events`, { metadata: { name: randomUUID() }, ...event });
}

/** A scale of group "a" that waits for one Machine, while group "b" waits for another. */
async function stalledScale({ capi, provision, start }: CapiContext) {
  await provision({ a: 1, b: 1 });
  capi.stall = NO_ADDRESS;
  const job = await start('scale', { a: 2 });
  await capi.reconcileAll();
  const stuck = (await capi.list('machines')).find(({ status }) => !status.nodeRef);
  await start('scale', { b: 2 });
  await capi.reconcileAll();
  return {
    job,
    stuck,
    others: (await capi.list('machines')).filter(({ metadata }) => metadata.uid !== stuck.metadata.uid),
  };
}

const about = ({ metadata: { name, uid } }) => ({ kind: 'Machine', name, uid });

export function logTests() {
  test("has the conditions and Events of a scale's stuck Machine and its infrastructure, and of no other", async (context) => {
    const { job, stuck, others } = await stalledScale(context);
    const { kind, name } = stuck.spec.infrastructureRef;
    await record(context, about(stuck), 'second', { firstTimestamp: '2100-01-01T00:00:02Z' });
    await record(context, { kind, name }, 'first', { firstTimestamp: '2100-01-01T00:00:01Z' });
    await record(context, { ...about(stuck), uid: randomUUID() }, 'of an earlier Machine with this name');
    for (const other of others) await record(context, about(other), 'of another Machine');
    expect((await logOf(context, job))!.split('\n')).toEqual([
      expect.stringMatching(/^What holds up this scale of the Cluster test-\w+\/shop-\w+ now:$/),
      `${stuck.metadata.creationTimestamp} Machine/${stuck.metadata.name} Ready=False Test: InfrastructureReady: no free address`,
      `2100-01-01T00:00:01Z ${kind}/${name} Warning Failed: first`,
      `2100-01-01T00:00:02Z Machine/${stuck.metadata.name} Warning Failed: second`,
      '',
    ]);
  });

  test('keeps its lines when an Event repeats, and drops those of a Machine that has joined', async (context) => {
    const { job, stuck } = await stalledScale(context);
    const { metadata } = await record(context, about(stuck), 'again');
    const before = await logOf(context, job);
    expect(before).toContain(`${metadata.creationTimestamp} Machine/${stuck.metadata.name} Warning Failed: again`);
    const repeat = { count: 2, lastTimestamp: '2100-01-01T00:00:00Z' };
    await context.server.call('PATCH', `/api/v1/namespaces/${metadata.namespace}/events/${metadata.name}`, repeat);
    expect(await logOf(context, job)).toBe(before);
    await context.capi.join(stuck);
    expect(await logOf(context, job)).not.toContain('Machine/');
  });

  test("of a provision has the Cluster's conditions, and at most 10 Machines", async (context) => {
    context.capi.stall = NO_ADDRESS;
    const log = (await logOf(context, await context.provision({ a: 6, b: 6 })))!;
    expect(log).toMatch(/ Cluster\/shop-\w+ Available=False/);
    expect(log).toContain('Only the 10 oldest of its Machines are shown.');
    expect(log.match(/ Machine\/.*no free address/g)).toHaveLength(10);
  });

  test('leaves out only the Events without the right to list them, and says so', async (context) => {
    const { job, stuck } = await stalledScale(context);
    await record(context, about(stuck), 'unseen');
    const role = `/apis/rbac.authorization.k8s.io/v1/namespaces/${context.environment.namespace}/roles/dogwatch`;
    const { rules } = await context.server.call('GET', role);
    await context.server.call('PATCH', role, { rules: rules.filter(({ resources }) => resources[0] !== 'events') });
    const log = await eventually(async () => {
      const text = await logOf(context, job);
      expect(text).toMatch(/Events are left out.*kubectl apply .*cluster-api-rbac\.yaml/);
      return text;
    });
    expect(log).toContain('no free address');
    expect(log).not.toContain('unseen');
  });

  test("of an attempt that has ended does not show a later attempt's trouble", async (context) => {
    expect(await logOf(context, context.jobOf('provision'))).toBeNull();
    const { job } = await stalledScale(context);
    expect(await logOf(context, job, false)).toMatch(/^This attempt has ended\.[^\n]*\n$/);
  });
}
