// The routes that change what a cluster is made of: its groups, and its Kubernetes version.
import { accepted, keyed } from './accepted.js';
import * as requests from './requests.js';
import { type Route, route } from './route.js';

export const SHAPE_ROUTES: readonly Route[] = [
  route({
    id: 'setGroup',
    method: 'put',
    path: '/v1/clusters/{name}/groups/{group}',
    summary: 'Add a group, or change it and keep the fields that are left out',
    permission: 'order',
    params: requests.groupPath,
    headers: requests.keyHeader,
    body: requests.groupRequest,
    success: { ...accepted, description: 'The operation, which is a scale.' },
    problems: ['conflict', 'key-reused', 'unavailable'],
    handle({ params: { name, group }, headers, body }, { service, caller }) {
      const order = { kind: 'set-group', group, ...body } as const;
      return service.submit(caller, name, order, keyed(headers, { name, ...order }));
    },
  }),
  route({
    id: 'removeGroup',
    method: 'delete',
    path: '/v1/clusters/{name}/groups/{group}',
    summary: 'Remove a group with all of its nodes',
    permission: 'order',
    params: requests.groupPath,
    query: requests.removeGroupQuery,
    headers: requests.keyHeader,
    success: { ...accepted, description: 'The operation, which is a scale to 0. Once it succeeds, the group is gone.' },
    problems: ['conflict', 'key-reused', 'unavailable'],
    handle({ params: { name, group }, query, headers }, { service, caller }) {
      const order = { kind: 'remove-group', group, ...query } as const;
      return service.submit(caller, name, order, keyed(headers, { name, ...order }));
    },
  }),
  route({
    id: 'upgradeCluster',
    method: 'post',
    path: '/v1/clusters/{name}/upgrade',
    summary: 'Upgrade Kubernetes',
    permission: 'order',
    params: requests.clusterPath,
    headers: requests.keyHeader,
    body: requests.upgradeRequest,
    success: accepted,
    problems: ['conflict', 'key-reused', 'unavailable'],
    handle({ params: { name }, headers, body }, { service, caller }) {
      const order = { kind: 'upgrade', ...body } as const;
      return service.submit(caller, name, order, keyed(headers, { name, ...order }));
    },
  }),
];
