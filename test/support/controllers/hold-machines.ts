// Keeps new in-memory machines from booting. Changing a machine template would roll out the machines that exist, so an
// admission policy changes each DevMachine as it is created, if an annotation of its namespace says so.
import pRetry from 'p-retry';
import type { KubeAdmin } from '../kube-admin.js';

export type MachineRole = 'workers' | 'control-plane';

const API = 'infrastructure.cluster.x-k8s.io/v1beta2';
const [CLUSTER_NAME, CONTROL_PLANE] = ['cluster.x-k8s.io/cluster-name', 'cluster.x-k8s.io/control-plane'];
const [HELD, AT_ONCE] = ['24h', '0s'];

const bootsAfter = (startupDuration: string) => ({
  backend: { inMemory: { vm: { provisioning: { startupDuration } } } },
});

const isHeld = `has(namespaceObject.metadata.annotations) && has(object.metadata.labels) &&
  ('${CONTROL_PLANE}' in object.metadata.labels ? 'control-plane' : 'workers') + '.hold.test/' +
  object.metadata.labels[?'${CLUSTER_NAME}'].orValue('') in namespaceObject.metadata.annotations`;
const hold = `JSONPatch{op: 'replace', path: '/spec/backend/inMemory/vm/provisioning/startupDuration', value: '${HELD}'}`;
const header = { apiVersion: 'admissionregistration.k8s.io/v1beta1', metadata: { name: 'hold-machines' } };

/** The API server's flags that turn such policies on. They need Kubernetes 1.34 or later. */
export const POLICY_FLAGS = {
  'feature-gates': 'MutatingAdmissionPolicy=true',
  'runtime-config': `${header.apiVersion}=true`,
};

export const HOLD_POLICY = [
  {
    ...header,
    kind: 'MutatingAdmissionPolicy',
    spec: {
      matchConstraints: {
        resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE'], resources: ['devmachines'] }],
      },
      reinvocationPolicy: 'Never',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression: `${isHeld} ? [${hold}] : []` } }],
    },
  },
  { ...header, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: header.metadata.name } },
];

export function machineHolds(server: KubeAdmin, namespace: string) {
  const machines = `/apis/${API}/namespaces/${namespace}/devmachines`;

  /** Resolves once a dry run shows that the policy has seen the annotation. */
  async function setHold(cluster: string, role: MachineRole, held: boolean) {
    const annotations = { [`${role}.hold.test/${cluster}`]: held ? 'true' : null };
    await server.call('PATCH', `/api/v1/namespaces/${namespace}`, { metadata: { annotations } });
    const labels = { [CLUSTER_NAME]: cluster, ...(role === 'control-plane' && { [CONTROL_PLANE]: '' }) };
    const probe = {
      apiVersion: API,
      kind: 'DevMachine',
      metadata: { name: 'probe', labels },
      spec: bootsAfter(AT_ONCE),
    };
    async function requireInForce() {
      const { spec } = await server.call('POST', `${machines}?dryRun=All`, probe);
      const probeHeld = spec.backend.inMemory.vm.provisioning.startupDuration.startsWith(HELD);
      if (probeHeld !== held) throw new Error('The admission policy does not follow the annotation.');
    }
    await pRetry(requireInForce, { retries: 100, factor: 1, minTimeout: 200 });
  }

  return {
    /** The cluster's machines of this role that are created from now on do not boot. The cluster need not exist yet. */
    holdMachines: (cluster: string, role: MachineRole = 'workers') => setHold(cluster, role, true),

    /** Lets new machines boot again. The held ones boot too, unless `onlyNew` is set. */
    async releaseMachines(cluster: string, role: MachineRole = 'workers', { onlyNew = false } = {}) {
      await setHold(cluster, role, false);
      if (onlyNew) return;
      const labelSelector = `${CLUSTER_NAME}=${cluster},${role === 'workers' ? '!' : ''}${CONTROL_PLANE}`;
      const { items } = await server.call('GET', `${machines}?${new URLSearchParams({ labelSelector })}`);
      for (const { metadata } of items) {
        await server.call('PATCH', `${machines}/${metadata.name}`, { spec: bootsAfter(AT_ONCE) });
      }
    },
  };
}
