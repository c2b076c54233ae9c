// The objects of a cluster as its owner would write them for kubectl, with or without a ClusterClass.
export const API = 'cluster.x-k8s.io/v1beta2';
export const VERSION = 'v1.34.3';
export const CLASS = 'in-memory';

export interface ClusterOptions {
  /** Each group's size. */
  groups?: Record<string, number>;
  controlPlaneReplicas?: number;
  labels?: Record<string, string>;
}

const clusterNetwork = { pods: { cidrBlocks: ['192.168.0.0/16'] }, services: { cidrBlocks: ['10.128.0.0/12'] } };

export function clusterWithClass(name: string, { groups = {}, controlPlaneReplicas = 1, labels }: ClusterOptions) {
  const machineDeployments = Object.entries(groups).map(([group, replicas]) => ({
    class: 'default-worker',
    name: group,
    replicas,
  }));
  const topology = {
    classRef: { name: CLASS },
    version: VERSION,
    controlPlane: { replicas: controlPlaneReplicas },
    ...(machineDeployments.length > 0 && { workers: { machineDeployments } }),
  };
  return [{ apiVersion: API, kind: 'Cluster', metadata: { name, labels }, spec: { clusterNetwork, topology } }];
}

/**
 * A group's MachineDeployment is named `<name>-<group>`. A template is deleted with the cluster that uses it, so the
 * cluster gets its own copies of the class's `templates`.
 */
export function clusterWithoutClass(name: string, options: ClusterOptions, templates: any[]) {
  const { groups = {}, controlPlaneReplicas = 1, labels } = options;
  const template = (kind: string) => templates.find((one) => one.kind === kind);
  const copy = (kind: string, copyName = name) => ({ ...template(kind), metadata: { name: copyName } });
  const instance = (kind: string, more = {}) => {
    const { apiVersion, spec } = template(`${kind}Template`);
    return { apiVersion, kind, metadata: { name }, spec: { ...spec.template.spec, ...more } };
  };
  const ref = ({ apiVersion, kind, metadata }) => ({ apiGroup: apiVersion.split('/')[0], kind, name: metadata.name });

  const [machines, bootstrap] = [copy('DevMachineTemplate'), copy('KubeadmConfigTemplate')];
  // The in-memory provider never provisions a DevCluster that has no annotation.
  const infrastructure = {
    ...instance('DevCluster'),
    metadata: { name, annotations: { 'test/backend': 'in-memory' } },
  };
  const controlPlane = instance('KubeadmControlPlane', {
    replicas: controlPlaneReplicas,
    version: VERSION,
    machineTemplate: { spec: { infrastructureRef: ref(machines) } },
  });
  const spec = { clusterNetwork, infrastructureRef: ref(infrastructure), controlPlaneRef: ref(controlPlane) };
  const machine = {
    clusterName: name,
    version: VERSION,
    bootstrap: { configRef: ref(bootstrap) },
    infrastructureRef: ref(machines),
  };
  const deployments = Object.entries(groups).map(([group, replicas]) => ({
    apiVersion: API,
    kind: 'MachineDeployment',
    metadata: { name: `${name}-${group}` },
    spec: { clusterName: name, replicas, selector: {}, template: { spec: machine } },
  }));
  const cluster = { apiVersion: API, kind: 'Cluster', metadata: { name, labels }, spec };
  return [machines, bootstrap, infrastructure, controlPlane, cluster, ...deployments];
}
