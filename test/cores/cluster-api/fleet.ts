// Stages Clusters that Dogwatch did not create, and the rights to reach them.
import { expect } from 'vitest';
import type { Core } from '../../../src/cores/core.js';
import { eventually } from '../../support/api.js';
import { API, type CapiController } from '../../support/capi-controller.js';
import { call, type CapiContext } from './context.js';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';

/** Creates a Cluster without a topology, with a MachineDeployment for each of `groups`, and returns its reference. */
export async function createPlain(capi: CapiController, name: string, groups = {}, metadata = {}) {
  const manifest = { apiVersion: API, kind: 'Cluster', metadata: { name, ...metadata }, spec: { paused: false } };
  const { namespace } = (await capi.call('POST', 'clusters', manifest)).metadata;
  for (const [group, size] of Object.entries<number>(groups)) {
    await capi.createGroup('MachineDeployment', name, { name: group }, size);
  }
  return { id: `${namespace}/${name}`, tenant: 'acme', name: 'adopted' };
}

export async function listedIds(core: Core) {
  return (await core.list!(call())).items.map(({ id }) => id).sort();
}

/** Binds the rules of the shipped Role to this test's service account in every namespace. */
export async function grantEverywhere({ server, environment }: CapiContext) {
  const { namespace } = environment;
  const { rules } = await server.call('GET', `${RBAC}/namespaces/${namespace}/roles/dogwatch`);
  await server.call('POST', `${RBAC}/clusterroles`, { metadata: { name: namespace }, rules });
  await server.kubectl(
    'create',
    'clusterrolebinding',
    namespace,
    '--clusterrole',
    namespace,
    '--serviceaccount',
    `${namespace}:dogwatch`,
  );
  await eventually(() => environment.open({ namespaces: '*', labelSelector: 'none' }).list!(call()));
}

/** Takes away every right that the Role has gained since 0.1. */
export async function useOldRole({ server, environment: { namespace } }: CapiContext) {
  const rule = (resource: string, ...verbs: string[]) => ({
    apiGroups: ['cluster.x-k8s.io'],
    resources: [resource],
    verbs,
  });
  const rules = [
    rule('clusters', 'get', 'list', 'create', 'patch', 'delete'),
    rule('clusterclasses', 'get'),
    rule('machinedeployments', 'list'),
    rule('machines', 'list', 'delete'),
    {
      ...rule('leases', 'get', 'create', 'update'),
      apiGroups: ['coordination.k8s.io'],
      resourceNames: ['dogwatch-spent-tokens'],
    },
    { ...rule('secrets', 'get'), apiGroups: [''] },
  ];
  await server.call('PATCH', `${RBAC}/namespaces/${namespace}/roles/dogwatch`, { rules });
  const as = ['--namespace', namespace, '--as', `system:serviceaccount:${namespace}:dogwatch`];
  await eventually(() => expect(server.kubectl('get', 'machinepools', ...as)).rejects.toThrow(/forbidden/));
}
