// The real Express app in this process, over a mock of the service.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { createApp } from '../../src/api/app.js';
import { serverOf } from '../../src/api/server.js';
import { loadConfig } from '../../src/config/config.js';
import { DEFAULT_TIMEOUTS } from '../../src/rule/deadlines.js';
import { newCluster, openOperation } from '../../src/rule/orders.js';
import { CLUSTER_STATUSES } from '../../src/rule/status.js';
import { viewOf } from '../../src/rule/view.js';
import { Api } from './api.js';

export const JSON_TYPE = { 'content-type': 'application/json' };

const record = newCluster({ clusterId: 'c1', name: 'shop', core: 'main', groups: [] } as any, 0);
const plan = { kind: 'provision', trigger: 'manual', target: { default: 3 } } as const;
const ids = { id: randomUUID(), workflowId: 'w', at: 0 };
export const { operation } = openOperation(record, plan, ids, DEFAULT_TIMEOUTS);
export const cluster = viewOf({ ...record, operation }, 'default');

/** `core` is the first core, "main". The second, "spare", can do nothing. */
export async function serve(core = {}, { tokens = [] as any[], oidc = undefined as any, config = {} } = {}) {
  const answering = (value?: unknown) => vi.fn<(...args: any[]) => Promise<any>>(async () => value);
  const page = { items: [], nextCursor: null };
  const service = {
    submit: answering(operation),
    adopt: answering(cluster),
    forget: answering(),
    cluster: answering(cluster),
    refresh: answering(cluster),
    clusters: answering(page),
    counts: answering(Object.fromEntries(CLUSTER_STATUSES.map((status) => [status, 0]))),
    operation: answering(operation),
    operations: answering(page),
    report: answering({
      items: [],
      complete: true,
      generatedAt: operation.submittedAt,
      retention: null,
      retainedSince: null,
    }),
    addressOf: answering({ id: 'c1', tenant: 'default', name: 'shop', core: 'main' }),
    run: answering({ workflowId: 'w', runId: 'r' }),
    retry: answering(operation),
    cancel: answering(operation),
    syncStatus: answering({ failing: [] }),
    ready: answering(),
  };
  const log: any[] = [];
  const logger = pino({ level: 'debug' }, { write: (line) => void log.push(JSON.parse(line)) });
  const cores = new Map<string, any>(Object.entries({ main: core, spare: {} }));
  const access = { tokens, oidc, hosts: [] };
  const workflowsUrl = 'https://temporal.example';
  const defaults = await loadConfig(undefined);
  const policy = {
    ...defaults.policy,
    features: { ...defaults.policy.features, main: 'logs' in core ? ['logs'] : [] },
  };
  const app = createApp({
    service,
    cores,
    config: { ...defaults, policy, tokens, ...config },
    workflowsUrl,
    access,
    logger,
  });
  const server = serverOf(app).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const api = new Api(`http://127.0.0.1:${(server.address() as any).port}`);
  const post = (body, headers: any = JSON_TYPE) => api.send('POST', '/v1/clusters', { body, headers });
  return { api, service, log, post };
}
