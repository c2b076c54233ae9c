// Stands in for Cluster API's controllers in one namespace, one step at a time, so that a test can stage a race or an
// odd status. It turns a topology into MachineDeployments, Machines, statuses and a kubeconfig.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { KubeServer } from './kube-server.js';

export const API = 'cluster.x-k8s.io/v1beta2';
const CLUSTER = 'cluster.x-k8s.io/cluster-name';
const GROUP = 'topology.cluster.x-k8s.io/deployment-name';
const DEPLOYMENT = 'cluster.x-k8s.io/deployment-name';
const MIN = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size';

export function condition(type: string, isTrue: boolean, { metadata }, message = '') {
  const rest = { reason: 'Test', lastTransitionTime: metadata.creationTimestamp };
  return { type, status: isTrue ? 'True' : 'False', message, observedGeneration: metadata.generation, ...rest };
}

const machineSpec = (clusterName: string, { version, infrastructureRef }: any = {}) => ({
  clusterName,
  version,
  bootstrap: { dataSecretName: 'test' },
  infrastructureRef: { apiGroup: 'infrastructure.cluster.x-k8s.io', kind: 'Test', name: 'test', ...infrastructureRef },
});

export class CapiController {
  /** While this is set, no new Machine joins, and each gives this text as the reason. */
  stall: string | null = null;
  /** If this is set, only this group stalls. */
  stalledGroup: string | null = null;

  constructor(
    private readonly server: KubeServer,
    private readonly namespace: string,
  ) {}

  call(method: string, path: string, json?: object) {
    return this.server.call(method, `/apis/${API}/namespaces/${this.namespace}/${path}`, json);
  }

  async list(kind: string, selector = ''): Promise<any[]> {
    return (await this.call('GET', `${kind}?labelSelector=${encodeURIComponent(selector)}`)).items;
  }

  /** Brings every Cluster as far as it can go. */
  async reconcileAll() {
    for (const cluster of await this.list('clusters')) {
      if (cluster.metadata.deletionTimestamp) await this.remove(cluster);
      else if (cluster.spec && !cluster.spec.paused) await this.reconcile(cluster);
    }
  }

  /** Reconciles in a loop, until the returned function is called. */
  run() {
    let running = true;
    const loop = (async () => {
      while (running) await this.reconcileAll().then(() => sleep(100));
    })();
    return () => ((running = false), loop);
  }

  /** Creates a MachineDeployment or a MachinePool. */
  createGroup(kind: string, clusterName: string, metadata, replicas: number, spec?: object) {
    const labels = { [CLUSTER]: clusterName };
    const template = { spec: machineSpec(clusterName, spec) };
    return this.call('POST', `${kind.toLowerCase()}s`, {
      apiVersion: API,
      kind,
      metadata: { ...metadata, labels: { ...labels, ...metadata.labels } },
      spec: {
        clusterName,
        replicas,
        template,
        ...(kind === 'MachineDeployment' && { selector: { matchLabels: labels } }),
      },
    });
  }

  createMachine(clusterName: string, labels: object, spec?: object) {
    const metadata = { generateName: `${clusterName}-`, labels: { [CLUSTER]: clusterName, ...labels } };
    return this.call('POST', 'machines', {
      apiVersion: API,
      kind: 'Machine',
      metadata,
      spec: machineSpec(clusterName, spec),
    });
  }

  join(machine, upToDate = true) {
    const { name } = machine.metadata;
    const conditions = [
      ...['Ready', 'Available'].map((type) => condition(type, true, machine)),
      condition('UpToDate', upToDate, machine, upToDate ? '' : '* Test is not up-to-date'),
    ];
    return this.call('PATCH', `machines/${name}/status`, { status: { nodeRef: { name }, conditions } });
  }

  private async reconcile(cluster) {
    const { name, generation, finalizers } = cluster.metadata;
    if (!finalizers) await this.adopt(name);
    const { workers, version } = cluster.spec.topology ?? {};
    for (const group of workers?.machineDeployments ?? []) await this.applyEntry(name, group, version);
    await this.removeGroups(name, workers?.machineDeployments ?? []);
    const deployments = await this.list('machinedeployments', `${CLUSTER}=${name}`);
    const available = (await Promise.all(deployments.map((each) => this.reconcileMachines(each)))).every(Boolean);
    const healthy = ['TopologyReconciled', 'InfrastructureReady', 'ControlPlaneAvailable', 'RemoteConnectionProbe'];
    const status = {
      phase: 'Provisioned',
      observedGeneration: generation,
      initialization: { infrastructureProvisioned: true, controlPlaneInitialized: true },
      controlPlane: { desiredReplicas: 1, availableReplicas: 1 },
      conditions: [
        ...healthy.map((type) => condition(type, true, cluster)),
        ...['Available', 'WorkersAvailable'].map((type) => condition(type, available, cluster)),
      ],
    };
    await this.call('PATCH', `clusters/${name}/status`, { status });
  }

  private async adopt(name: string) {
    await this.call('PATCH', `clusters/${name}`, { metadata: { finalizers: ['cluster.cluster.x-k8s.io'] } });
    await this.server.call('POST', `/api/v1/namespaces/${this.namespace}/secrets`, {
      metadata: { name: `${name}-kubeconfig` },
      type: 'cluster.x-k8s.io/secret',
      stringData: { value: this.server.kubeconfig({ token: `of-${name}` }, `https://${name}.invalid`) },
    });
  }

  private async applyEntry(clusterName: string, { name, replicas, metadata, ...shape }, version: string) {
    const [found] = await this.list('machinedeployments', `${CLUSTER}=${clusterName},${GROUP}=${name}`);
    const labels = { [GROUP]: name };
    const size = replicas ?? Number(metadata?.annotations?.[MIN] ?? 1);
    const own = { ...metadata, generateName: `${clusterName}-`, labels };
    // Another class or variable gives another machine template.
    const template = {
      version,
      infrastructureRef: { name: createHash('sha1').update(JSON.stringify(shape)).digest('hex') },
    };
    if (!found) return this.createGroup('MachineDeployment', clusterName, own, size, template);
    const dropped = Object.keys(found.metadata.annotations ?? {}).map((key) => [key, null]);
    const annotations = { ...Object.fromEntries(dropped), ...metadata?.annotations };
    // An autoscaled group has no `replicas`, so it keeps its size.
    const patch = { metadata: { annotations }, spec: { replicas, template: { spec: template } } };
    return this.call('PATCH', `machinedeployments/${found.metadata.name}`, patch);
  }

  /** Returns true if all of the MachineDeployment's Machines have joined. Old ones stay until the new ones have. */
  private async reconcileMachines(deployment) {
    const { name, generation } = deployment.metadata;
    const { clusterName, replicas, template } = deployment.spec;
    const all = await this.list('machines', `${DEPLOYMENT}=${name}`);
    const machines = all.filter(({ spec }) => isDeepStrictEqual(spec, template.spec));
    const old = all.filter((machine) => !machines.includes(machine));
    for (const extra of machines.splice(replicas)) await this.call('DELETE', `machines/${extra.metadata.name}`);
    while (machines.length < replicas) {
      machines.push(await this.createMachine(clusterName, { [DEPLOYMENT]: name }, template.spec));
    }
    const stall = [null, deployment.metadata.labels[GROUP]].includes(this.stalledGroup) ? this.stall : null;
    const waiting = machines.filter((machine) => !machine.status?.nodeRef);
    if (!stall) await Promise.all(waiting.splice(0).map((machine) => this.join(machine)));
    for (const machine of waiting) {
      const status = { conditions: [condition('Ready', false, machine, stall!)] };
      await this.call('PATCH', `machines/${machine.metadata.name}/status`, { status });
    }
    for (const machine of old) {
      if (waiting.length === 0) await this.call('DELETE', `machines/${machine.metadata.name}`);
      else if (machine.status?.nodeRef) await this.join(machine, false);
    }
    const ready = replicas - waiting.length;
    const status = {
      phase: 'Running',
      observedGeneration: generation,
      ...{ replicas, upToDateReplicas: replicas, readyReplicas: ready, availableReplicas: ready },
    };
    await this.call('PATCH', `machinedeployments/${name}/status`, { status });
    return ready === replicas;
  }

  private async removeGroups(clusterName: string, entries: { name: string }[]) {
    for (const { metadata } of await this.list('machinedeployments', `${CLUSTER}=${clusterName},${GROUP}`)) {
      if (entries.some(({ name }) => name === metadata.labels[GROUP])) continue;
      await this.call('DELETE', `machines?labelSelector=${encodeURIComponent(`${DEPLOYMENT}=${metadata.name}`)}`);
      await this.call('DELETE', `machinedeployments/${metadata.name}`);
    }
  }

  private async remove({ metadata: { name } }) {
    for (const kind of ['machines', 'machinedeployments', 'machinepools']) {
      await this.call('DELETE', `${kind}?labelSelector=${encodeURIComponent(`${CLUSTER}=${name}`)}`);
    }
    await this.server.call('DELETE', `/api/v1/namespaces/${this.namespace}/secrets/${name}-kubeconfig`);
    await this.call('PATCH', `clusters/${name}`, { metadata: { finalizers: null } });
  }
}
