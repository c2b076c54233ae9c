import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Cores } from '../cores/core.js';
import type { ProvisionOrder } from '../rule/orders.js';
import { LIMITS } from '../rule/limits.js';
import { CLUSTER_STATUSES, STATUSES } from '../rule/status.js';
import { accepted, keyed } from './accepted.js';
import { requirePermission } from './access/principal.js';
import { ADOPTION_ROUTES } from './adoption-routes.js';
import { chooseCore } from './choose-core.js';
import { kubeconfigOf, logsOf } from './core-calls.js';
import * as filters from './filters.js';
import { ApiError } from './problem.js';
import { REPORT_ROUTE } from './report-route.js';
import * as requests from './requests.js';
import * as responses from './responses.js';
import { type Route, route } from './route.js';
import { SERVER_ROUTES } from './server-routes.js';
import { SHAPE_ROUTES } from './shape-routes.js';

export const ROUTES: readonly Route[] = [
  route({
    id: 'createCluster',
    method: 'post',
    path: '/v1/clusters',
    summary: 'Provision a cluster',
    permission: 'order',
    headers: requests.keyHeader,
    body: requests.createRequest,
    success: accepted,
    problems: ['conflict', 'key-reused', 'unavailable'],
    handle({ headers, body }, { service, cores, caller }) {
      const order = provisionOrder(body, cores);
      return service.submit(caller, body.name, { ...order, clusterId: randomUUID() }, keyed(headers, order));
    },
  }),
  route({
    id: 'listClusters',
    method: 'get',
    path: '/v1/clusters',
    summary: 'List clusters',
    permission: 'read',
    allTenants: true,
    query: filters.clustersQuery,
    success: { status: 200, description: 'A page, which may lag by a moment.', schema: responses.clusterPage },
    problems: ['unavailable'],
    handle: ({ query }, { service, caller }) =>
      service.clusters(caller, { ...query, status: filters.statusesIn(query.status, CLUSTER_STATUSES) }),
  }),
  route({
    id: 'countClusters',
    method: 'get',
    path: '/v1/counts',
    summary: 'Count clusters by status',
    permission: 'read',
    allTenants: true,
    query: filters.countsQuery,
    success: { status: 200, description: 'The counts, which may lag by a moment.', schema: responses.counts },
    problems: ['unavailable'],
    handle: ({ query }, { service, caller }) => service.counts(caller, query),
  }),
  route({
    id: 'getCluster',
    method: 'get',
    path: '/v1/clusters/{name}',
    summary: 'Read a cluster',
    permission: 'read',
    params: requests.clusterPath,
    success: { status: 200, description: 'The cluster.', schema: responses.cluster },
    problems: ['unavailable'],
    handle: ({ params }, { service, caller }) => service.cluster(caller, params.name),
  }),
  route({
    id: 'refreshCluster',
    method: 'post',
    path: '/v1/clusters/{name}/refresh',
    summary: 'Read a cluster from its core now',
    permission: 'refresh',
    params: requests.clusterPath,
    body: requests.emptyObject,
    success: {
      status: 200,
      description: 'The cluster. Its `health` is `unknown` if the core could not be read.',
      schema: responses.cluster,
    },
    problems: ['unavailable'],
    handle: ({ params }, { service, caller }) => service.refresh(caller, params.name),
  }),
  route({
    id: 'scaleCluster',
    method: 'post',
    path: '/v1/clusters/{name}/scale',
    summary: 'Scale one group to an absolute size',
    permission: 'autoscale',
    params: requests.clusterPath,
    headers: requests.keyHeader,
    body: requests.scaleRequest,
    success: accepted,
    problems: ['conflict', 'key-reused', 'unavailable'],
    handle({ params: { name }, headers, body }, { service, caller, principal }) {
      if (body.trigger !== 'autoscale') requirePermission(principal, 'order', 'A scale without "trigger": "autoscale"');
      const order = { kind: 'scale', ...body } as const;
      return service.submit(caller, name, order, keyed(headers, { name, ...order }));
    },
  }),
  route({
    id: 'deleteCluster',
    method: 'delete',
    path: '/v1/clusters/{name}',
    summary: 'Delete a cluster, superseding any unfinished operation',
    permission: 'order',
    params: requests.clusterPath,
    headers: requests.keyHeader,
    success: {
      ...accepted,
      description:
        'The operation. The cluster can be read until the delete succeeds. After that, its name gets 404 and can be reused.',
    },
    problems: ['conflict', 'key-reused', 'unavailable'],
    handle({ params: { name }, headers }, { service, caller }) {
      const order = { kind: 'delete' } as const;
      return service.submit(caller, name, order, keyed(headers, { name, ...order }));
    },
  }),
  route({
    id: 'getKubeconfig',
    method: 'get',
    path: '/v1/clusters/{name}/kubeconfig',
    summary: "Fetch a cluster's kubeconfig from its core",
    permission: 'kubeconfig',
    params: requests.clusterPath,
    success: { status: 200, description: 'The kubeconfig.', schema: z.string(), type: 'application/yaml' },
    problems: ['unavailable'],
    handle: ({ params }, context) => kubeconfigOf(params.name, context),
  }),
  route({
    id: 'listOperations',
    method: 'get',
    path: '/v1/operations',
    summary: 'List operations',
    permission: 'read',
    allTenants: true,
    query: filters.operationsQuery,
    success: { status: 200, description: 'A page, which may lag by a moment.', schema: responses.operationPage },
    problems: ['unavailable'],
    handle: ({ query }, { service, caller }) =>
      service.operations(caller, {
        ...query,
        ...filters.periodOf(query),
        status: filters.statusesIn(query.status, STATUSES),
      }),
  }),
  route({
    id: 'getOperation',
    method: 'get',
    path: '/v1/operations/{id}',
    summary: 'Read an operation, or wait for its next change',
    permission: 'read',
    params: requests.operationPath,
    query: requests.waitQuery,
    success: { status: 200, description: 'The operation.', schema: responses.operation },
    problems: ['unavailable'],
    handle: ({ params, query: { after, wait } }, { service, caller }) =>
      service.operation(caller, params.id, after === undefined ? undefined : { after, timeoutMs: wait * 1000 }),
  }),
  route({
    id: 'getLogs',
    method: 'get',
    path: '/v1/operations/{id}/logs',
    summary: "Fetch an attempt's log from its core",
    permission: 'inspect',
    params: requests.operationPath,
    query: requests.logsQuery,
    success: {
      status: 200,
      description: `The last ${LIMITS.logBytes / 1024} KiB at most, with secrets blanked. Empty if there is no output.`,
      schema: z.string(),
      type: 'text/plain',
    },
    problems: ['unavailable'],
    handle: ({ params, query }, context) => logsOf(params.id, query.attempt, context),
  }),
  route({
    id: 'getRun',
    method: 'get',
    path: '/v1/operations/{id}/run',
    summary: "Read the ids of an operation's workflow in Temporal",
    permission: 'inspect',
    params: requests.operationPath,
    success: { status: 200, description: 'The tabs of the Temporal web UI need both ids.', schema: responses.run },
    problems: ['unavailable'],
    handle: ({ params }, { service, caller }) => service.run(caller, params.id),
  }),
  route({
    id: 'retryOperation',
    method: 'post',
    path: '/v1/operations/{id}/retry',
    summary: 'Resync or restart an operation that is in failed or error',
    permission: 'retry',
    params: requests.operationPath,
    body: requests.retryRequest,
    success: accepted,
    problems: ['conflict', 'unavailable'],
    handle: ({ params, body }, { service, caller }) => service.retry(caller, params.id, body.attempt),
  }),
  route({
    id: 'cancelOperation',
    method: 'post',
    path: '/v1/operations/{id}/cancel',
    summary: 'Stop an unfinished operation, rolling nothing back',
    permission: 'cancel',
    params: requests.operationPath,
    body: requests.emptyObject,
    success: accepted,
    problems: ['conflict', 'unavailable'],
    handle: ({ params }, { service, caller }) => service.cancel(caller, params.id),
  }),
  REPORT_ROUTE,
  ...SHAPE_ROUTES,
  ...ADOPTION_ROUTES,
  ...SERVER_ROUTES,
];

/** The order leaves out the cluster's id, which would differ between a request and its resend. */
function provisionOrder(
  request: z.output<typeof requests.createRequest>,
  cores: Cores,
): Omit<ProvisionOrder, 'clusterId'> {
  const { name, version, parameters, workers = 0 } = request;
  const [core, driver] = chooseCore([...cores], request.core);
  if (driver.cannotCreate) throw new ApiError('invalid', `core: "${core}" cannot be used. ${driver.cannotCreate}`);
  const groups = request.groups ?? [{ name: 'default', workers, min: 0, max: LIMITS.workers }];
  if (groups.some((group) => group.autoscaled) && !driver.list) {
    throw new ApiError(
      'invalid',
      `groups: core "${core}" lacks the feature "list", so it cannot have an autoscaled group`,
    );
  }
  return { kind: 'provision', name, core, version, parameters, groups };
}
