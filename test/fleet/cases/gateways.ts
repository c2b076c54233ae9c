// Only the core's own word counts.
import { describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem, story } from '../../support/api.js';
import { type CoreReply, GATEWAY_PAGES } from '../../support/scripted-core.js';
import {
  api,
  begun,
  fail,
  finish,
  provisioning,
  reads,
  refreshed,
  retried,
  running,
  scaling,
  type Served,
  start,
  stop,
  tokenOf,
  writes,
} from './context.js';

/** Answers the next calls of one verb in the core's place. */
function answering(verb: string, replies: CoreReply[]): Served['intercept'] {
  return (call) => (call.verb === verb ? replies.shift() : undefined);
}

describe.concurrent("a gateway's page", () => {
  test.for(['notFound', 'signIn'] as const)(
    '%s on every route completes neither a delete nor its retry',
    async (page) => {
      const name = `ingress-${page.toLowerCase()}`;
      const cluster = await running(name, { core: 'delete-error' });
      cluster.intercept = () => GATEWAY_PAGES[page];
      const deletion = await api.until(accepted(await api.delete(name)), 'error');
      expect(deletion.progress.message).toContain('HTML page');
      expect(await retried(deletion)).toMatchObject({ status: 'error', reason: { code: 'core-unreachable' } });
      expect(await refreshed(name)).toMatchObject({ status: 'error', health: 'unknown', groups: [{ total: 3 }] });
      expect(writes(cluster)).toEqual([]);

      Object.assign(cluster, { intercept: undefined, hangs: false });
      accepted(await api.retry(deletion));
      await begun(deletion, 2);
      expect(cluster.machines).toBeNull();
    },
  );

  test('is a page whatever its content type', async () => {
    const cluster = await running('mislabeled');
    cluster.intercept = () => ({ ...GATEWAY_PAGES.notFound, headers: { 'content-type': 'application/json' } });
    expect(await refreshed('mislabeled')).toMatchObject({ health: 'unknown', groups: [{ total: 3 }] });
  });

  test('with 200 does not accept a start, which is offered again', async () => {
    const intercept = answering('start', Array(3).fill(GATEWAY_PAGES.signIn));
    const { cluster, operation } = await provisioning('sign-in', { script: { intercept } });
    expect(cluster.tokens('start')).toEqual(Array(4).fill(tokenOf(operation)));
    expect(story(await finish(operation))).toEqual(['provisioning/submitted', 'succeeded/core']);
  });

  test.for(['notFound', 'signIn'] as const)('%s does not stop an attempt', async (page) => {
    const name = `no-stop-${page.toLowerCase()}`;
    const cluster = await running(name);
    const first = await scaling(name, { workers: 5 });
    cluster.intercept = () => GATEWAY_PAGES[page];
    const second = accepted(await api.scale(name, { workers: 7, supersede: true }));
    await eventually(() => expect(cluster.tokens('stop').length).toBeGreaterThan(2));
    cluster.intercept = undefined;
    await begun(second);
    expect(writes(cluster)).toEqual([start(first), stop(first), start(second)]);
    await finish(second);
  });

  test('does not complete a delete that the core has accepted and is stuck in', async () => {
    const cluster = await running('paged-later');
    const deletion = accepted(await api.delete('paged-later'));
    await begun(deletion);
    await reads(cluster, 2);
    cluster.intercept = () => GATEWAY_PAGES.notFound;
    await reads(cluster, 4);
    await api.until(deletion, { status: 'deleting', progress: { message: expect.stringContaining('HTML page') } });
    cluster.intercept = undefined;
    await finish(deletion);
  });
});

describe.concurrent('one passing 404', () => {
  test('leaves a stuck delete `deleting`', async () => {
    const cluster = await running('blip');
    const deletion = accepted(await api.delete('blip'));
    await begun(deletion);
    cluster.intercept = answering('observe', [{ status: 404 }]);
    await reads(cluster, 4);
    expect(await api.cluster('blip')).toMatchObject({ status: 'deleting', operation: { id: deletion.id } });
    await finish(deletion);
  });

  test('does not resync a failed delete', async () => {
    const cluster = await running('blip-retry');
    const deletion = accepted(await api.delete('blip-retry'));
    await begun(deletion);
    await fail(deletion);
    cluster.intercept = answering('observe', [{ status: 404 }]);
    expect(await retried(deletion)).toMatchObject({ status: 'deleting', attempt: 2 });
    await begun(deletion, 2);
    await finish(deletion, 2);
  });

  test('does not make a cluster missing', async () => {
    (await running('blip-refresh')).intercept = answering('observe', [{ status: 404 }]);
    expect(await refreshed('blip-refresh')).toMatchObject({ health: 'ok' });
  });
});

describe.concurrent('a start', () => {
  test.for([409, 423, 425])('that gets %i with Retry-After twice waits, and succeeds', async (status) => {
    const busy = { status, headers: { 'retry-after': '1' } };
    const script = { intercept: answering('start', [busy, busy]) };
    const { cluster, operation } = await provisioning(`busy-${status}`, { script });
    expect(cluster.tokens('start')).toEqual(Array(3).fill(tokenOf(operation)));
    expect(story(await finish(operation))).toEqual(['provisioning/submitted', 'succeeded/core']);
  });

  test('that is asked to wait says so', async () => {
    const cluster = await running('told-to-wait');
    const busy = { status: 409, headers: { 'retry-after': '1' }, body: { message: 'An upgrade is running.' } };
    cluster.intercept = ({ verb }) => (verb === 'start' ? busy : undefined);
    const scale = accepted(await api.scale('told-to-wait', { workers: 4 }));
    const message = expect.stringMatching(/^Waiting.*An upgrade is running/);
    await api.until(scale, { status: 'processing', progress: { message } });
    accepted(await api.cancel(scale));
  });

  test('that gets 409 without Retry-After has failed', async () => {
    (await running('refused')).intercept = answering('start', [{ status: 409 }]);
    const scale = accepted(await api.scale('refused', { workers: 4 }));
    await api.until(scale, { status: 'failed', reason: { code: 'http-409' } });
  });
});

describe.concurrent('a 0.1 core whose own 404 is a page', () => {
  const asFlask = (reply: CoreReply) => (reply.status === 404 ? GATEWAY_PAGES.notFound : reply);
  const script: Partial<Served> = { reports: [], intercept: (_call, obey) => asFlask(obey()) };

  test('provisions and deletes', async () => {
    const { cluster, operation } = await provisioning('flask', { script });
    cluster.facts = null;
    await reads(cluster, 2);
    await finish(operation);
    const deletion = accepted(await api.delete('flask'));
    await begun(deletion);
    expect(story(await finish(deletion))).toEqual(['deleting/submitted', 'succeeded/core']);
    await eventually(async () => expectProblem(await api.get('/v1/clusters/flask'), 404));
  });

  test('has stopped an attempt when it answers the stop with its page, and the next read with facts', async () => {
    const cluster = await running('flask-stop', { script });
    await scaling('flask-stop', { workers: 5 });
    cluster.intercept = ({ verb }, obey) => asFlask({ ...obey(), ...(verb === 'stop' && { status: 404 }) });
    await finish(await scaling('flask-stop', { workers: 4, supersede: true }));
    await api.untilCluster('flask-stop', { operations: [], groups: [{ workers: 4 }] });
  });

  test('deletes the record of a cluster that is gone already', async () => {
    (await running('flask-gone', { script })).change({ cluster: null });
    expect(story(await api.until(accepted(await api.delete('flask-gone')), 'succeeded'))).toHaveLength(2);
  });

  test('resyncs a delete that finished after its time ran out', async () => {
    const cluster = await running('flask-late', { core: 'delete-error', script });
    const deletion = accepted(await api.delete('flask-late'));
    await begun(deletion);
    await api.until(deletion, 'error');
    cluster.finish();
    expect(story(await retried(deletion)).at(-1)).toBe('succeeded/resynced');
  });

  test('restarts a provision whose cluster never appeared', async () => {
    const order = { core: 'provision-error', script };
    const { cluster, operation } = await provisioning('flask-retry', order);
    cluster.change({ cluster: null });
    await api.until(operation, 'error');
    accepted(await api.retry(operation));
    await begun(operation, 2);
    expect(writes(cluster)).toEqual([stop(operation), start(operation, 2)]);
  });
});
