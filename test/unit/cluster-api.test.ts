// The Cluster API core's config, and its judgment of histories that would take days to stage on a server.
import { afterEach, describe, expect, test, vi } from 'vitest';
import { causeOf } from '../../src/cores/cluster-api/causes.js';
import { clusterApiSchema, namespacesOf } from '../../src/cores/cluster-api/config.js';
import { factsOf } from '../../src/cores/cluster-api/facts.js';
import { ReconcileFailures } from '../../src/cores/cluster-api/reconcile-failures.js';
import { stuckMachines } from '../../src/cores/cluster-api/restart.js';

const parse = (fields: object) => clusterApiSchema.safeParse({ type: 'cluster-api', ...fields });

describe('the config', () => {
  test.each([
    [{ readOnly: true }, ['default']],
    [{ discover: true, namespaces: ['a', 'b', 'a'] }, ['a', 'b']],
    [{ clusterClass: 'quick', namespace: 'home', namespaces: ['a'] }, ['home', 'a']],
    [{ clusterClass: 'quick', namespaces: '*' }, ['*']],
  ])('%j lists %j', (fields, namespaces) => {
    expect(namespacesOf(parse(fields).data!)).toEqual(namespaces);
  });

  test.each(['env', '!env', 'a.io/env = prod, tier!=db', 'env in (a, b),!old', 'env notin (a)', 'env=', 'size>3'])(
    'takes the selector %j',
    (labelSelector) => expect(parse({ readOnly: true, labelSelector }).error).toBeUndefined(),
  );

  test.each([
    [{ readOnly: false }, 'clusterClass', /unless readOnly or discover/],
    [{ namespaces: [] }, 'namespaces', /one or more/],
    [{ namespaces: 'all' }, 'namespaces', /"\*" for all/],
    [{ namespaces: ['a', 'B'] }, 'namespaces.1', /name of a namespace/],
    [{ labelSelector: 'env: prod' }, 'labelSelector', /label selector/],
    [{ labelSelector: 'env in (a' }, 'labelSelector', /label selector/],
    [{ tenantLabel: 'a b' }, 'tenantLabel', /key of a label/],
    [{ labels: { 'dogwatch.dev/cluster-id': 'x' } }, 'labels.dogwatch.dev/cluster-id', /outside dogwatch.dev/],
    [{ labels: { cni: 'a b' } }, 'labels.cni', /label value/],
    [{ clusterNetwork: {} }, 'clusterNetwork', /must set pods/],
    [{ clusterNetwork: { pods: { cidrBlocks: ['10.0.0.0'] } } }, 'clusterNetwork.pods.cidrBlocks.0', /CIDR block/],
  ])('refuses %j', (fields, path, message) => {
    const issues = parse({ readOnly: true, ...fields }).error!.issues;
    expect(issues.map((issue) => [issue.path.join('.'), issue.message])).toEqual([
      [path, expect.stringMatching(message)],
    ]);
  });
});

const at = (minute: number) => new Date(minute * 60_000).toISOString();
const metadataOf = (name: string, minute: number, labels = {}) => ({
  name,
  uid: name,
  generation: 1,
  creationTimestamp: at(minute),
  labels,
});
const condition = (type: string, isTrue: boolean, minute = 0) => ({
  type,
  status: isTrue ? 'True' : 'False',
  lastTransitionTime: at(minute),
});

function machine(state: string, labels: object, name = state) {
  const conditions = ['Ready', 'Available'].map((type) => condition(type, state === 'ready'));
  return {
    metadata: metadataOf(name, 0, labels),
    status: { conditions, nodeRef: state === 'absent' ? undefined : {} },
  };
}

/** A group is the minute of its creation, the minute since which it has been short of nodes, and its Machines' states. */
type History = [created: number, shortSince: number | null, machines: string];

/** A Cluster that was created at minute 0, and whose control plane was initialized at minute 5. */
function objectsOf(...groups: History[]): any {
  const conditions = [condition('ControlPlaneInitialized', true, 5), condition('Available', true)];
  const initialization = { infrastructureProvisioned: true, controlPlaneInitialized: true };
  const statesOf = (machines: string) => machines.split(' ').filter(Boolean);
  return {
    cluster: { metadata: metadataOf('shop', 0), spec: { controlPlaneRef: {} }, status: { initialization, conditions } },
    machinedeployments: groups.map(([created, shortSince, machines], index) => ({
      metadata: metadataOf(`g${index}`, created),
      spec: { replicas: statesOf(machines).length },
      status: { conditions: [condition('Available', shortSince === null, shortSince ?? created)] },
    })),
    machinepools: [],
    machinesets: [],
    machines: groups.flatMap(([, , machines], index) =>
      statesOf(machines).map((state, count) =>
        machine(state, { 'cluster.x-k8s.io/deployment-name': `g${index}` }, `m${count}`),
      ),
    ),
  };
}

const read = (objects: any, failures = new ReconcileFailures(1)) => factsOf(objects, failures);

test.each<[string, boolean, ...History[]]>([
  ['no workers', true],
  ['a group of no nodes', true, [0, null, '']],
  ['first workers that never came', false, [0, 0, 'absent absent']],
  ['one of its first workers missing', false, [0, 0, 'ready absent']],
  ['first workers that joined but were never ready', false, [0, 0, 'joined joined']],
  ['one of its first groups missing', false, [0, null, 'ready'], [0, 0, 'absent']],
  ['first workers, applied later, that never came', false, [60, 60, 'absent']],
  ['a stalled scale-up', true, [0, 900, 'ready absent']],
  ['a stalled scale-up from zero', true, [0, 900, 'absent']],
  ['its only node broken', true, [0, 900, 'joined']],
  ['a new group that never came', true, [0, null, 'ready'], [900, 900, 'absent']],
  ['one broken node, and a status that a move has reset', true, [0, 0, 'ready joined']],
])('a cluster with %s has provisioned: %s', (_name, provisioned, ...groups) => {
  expect(read(objectsOf(...groups))).toMatchObject({ provisioned, ready: provisioned });
});

test('a message names the first few Machines for each reason, and what blocks a MachineSet', () => {
  const objects = objectsOf([0, 900, 'ready absent absent absent absent joined']);
  for (const { status } of objects.machines.slice(1)) {
    status.conditions[0].message = status.nodeRef
      ? '* NodeHealthy:\n  * Node.Ready: no CNI'
      : '* InfrastructureReady: no quota\n* NodeHealthy: no node';
  }
  objects.machinedeployments[0].spec.replicas = 7;
  const scalingUp = {
    ...condition('ScalingUp', true),
    message: 'Scaling up is blocked because:\n* the control plane is upgrading',
  };
  objects.machinesets = [
    { metadata: metadataOf('set', 0, objects.machines[0].metadata.labels), status: { conditions: [scalingUp] } },
  ];
  expect(read(objects).groups.g0.message!.split('\n')).toEqual([
    'Scaling up is blocked because: the control plane is upgrading (MachineDeployment "g0" of group "g0")',
    'InfrastructureReady: no quota; NodeHealthy: no node (Machines m1, m2, m3 and 1 more of group "g0")',
    'NodeHealthy: Node.Ready: no CNI (Machine m5 of group "g0")',
  ]);
});

const WAITS = 'Waiting for Cluster control plane to be initialized';
test.each([
  [
    `* InfrastructureReady:\n  * VMProvisioned: WaitingForStartupTimeout\n  * NodeProvisioned: WaitingForVMProvisioned\n* NodeHealthy: ${WAITS}\n* Control plane components:\n  * APIServerPodHealthy: ${WAITS}\n* EtcdMemberHealthy: ${WAITS}`,
    'InfrastructureReady: VMProvisioned: WaitingForStartupTimeout',
  ],
  [`* NodeHealthy: ${WAITS}\n* EtcdMemberHealthy: ${WAITS}`, `NodeHealthy: ${WAITS}`],
  ['* A: broken\n* B:\n  * C: Waiting for quota', 'A: broken; B: C: Waiting for quota'],
  ['* A:\nfree text', 'A: free text'],
])('a cause leaves out the conditions that only wait for it: %#', (message, cause) => {
  expect(causeOf(message)).toBe(cause);
});

test('a cluster whose control plane cannot be reached is not scalable, and says why', () => {
  const objects = objectsOf([0, null, 'ready']);
  const message =
    '* RemoteConnectionProbe: Probe failed\n* WorkersAvailable:\n  * MachineDeployment other: 0 available';
  objects.cluster.status.conditions = [
    condition('RemoteConnectionProbe', false),
    { ...condition('Available', false), message },
  ];
  expect(read(objects)).toMatchObject({
    ready: false,
    scalable: false,
    message: 'The Cluster is not available: RemoteConnectionProbe: Probe failed',
  });
});

test.each([
  ['its first Machine', 'provision', ['absent'], {}, 1],
  ['a scale', 'scale', ['absent'], {}, 0],
  ['a Machine that has joined', 'provision', ['joined'], {}, 0],
  ['several Machines, as after a restore', 'provision', ['absent', 'absent', 'absent'], {}, 0],
  ['no provider that would replace the Machine', 'provision', ['absent'], { controlPlaneRef: undefined }, 0],
])('a restart before the control plane is initialized, with %s', (_name, kind, states, spec, replaced) => {
  const objects = objectsOf();
  objects.cluster.status.initialization.controlPlaneInitialized = false;
  Object.assign(objects.cluster.spec, spec);
  objects.machines = states.map((state) => machine(state, { 'cluster.x-k8s.io/control-plane': '' }));
  expect(stuckMachines(objects, [], { kind, attempt: 2 } as any)).toHaveLength(replaced);
});

test.each([
  ['one other Machine, which would lose its quorum', 'ready absent', 0],
  ['two others', 'ready ready absent', 1],
  ['three others', 'ready ready ready absent', 1],
  ['another that is not ready', 'ready ready joined absent', 0],
  ['a node that has joined', 'ready ready ready joined', 0],
])("an upgrade's restart and a new control-plane Machine with %s", (_name, states, replaced) => {
  const objects = objectsOf();
  // The upgrade takes several steps, and is at its first.
  objects.cluster.metadata.annotations = { 'topology.internal.cluster.x-k8s.io/upgrade-step': 'v1.35.0' };
  objects.machines = states
    .split(' ')
    .map((state) => ({ ...machine(state, { 'cluster.x-k8s.io/control-plane': '' }), spec: { version: 'v1.35.0' } }));
  expect(stuckMachines(objects, [], { kind: 'upgrade', version: 'v1.36.0', attempt: 2 } as any)).toHaveLength(replaced);
});

test('a Machine of an old MachineSet is not up to date, even before Cluster API says so', () => {
  const objects = objectsOf([0, null, 'ready']);
  const [[deployment], [{ metadata, status }]] = [objects.machinedeployments, objects.machines];
  const template = (name: string) => ({ spec: { infrastructureRef: { name } } });
  objects.machinesets = [{ metadata: metadataOf('set', 0, metadata.labels), spec: { template: template('small') } }];
  metadata.ownerReferences = [{ uid: 'set' }];
  status.conditions.push(condition('UpToDate', true));
  const upToDateWith = (name: string) => {
    deployment.spec.template = template(name);
    return read(objects).groups.g0.upToDate;
  };
  expect([upToDateWith('small'), upToDateWith('large')]).toEqual([1, 0]);
});

test('a MachinePool without Machines is not up to date while Cluster API upgrades it', () => {
  const objects = objectsOf();
  objects.machinepools = ['done', 'busy'].map((name) => ({
    metadata: metadataOf(name, 0),
    spec: { replicas: 1 },
    status: { replicas: 1, readyReplicas: 1, upToDateReplicas: 1, nodeRefs: [{}] },
  }));
  const message = 'Cluster is upgrading to v1.35.0\n  * MachinePool busy upgrading to version v1.35.0';
  objects.cluster.status.conditions.push({
    ...condition('TopologyReconciled', false),
    reason: 'ClusterUpgrading',
    message,
  });
  expect(read(objects)).toMatchObject({ ready: false, groups: { done: { upToDate: 1 }, busy: { upToDate: 0 } } });
});

describe('ReconcileFailed', () => {
  afterEach(() => void vi.useRealTimers());

  test('fails a scale whose size it holds up, once it has lasted without a break', () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    const [objects, failures] = [objectsOf([0, null, 'ready'], [0, null, 'ready']), new ReconcileFailures(1000)];
    const { cluster, machinedeployments } = objects;
    for (const { metadata } of machinedeployments)
      metadata.labels['topology.cluster.x-k8s.io/deployment-name'] = metadata.name;
    cluster.spec.topology = { workers: { machineDeployments: [{ name: 'g0', replicas: 2 }, { name: 'g1', replicas: 1 }] } }; // prettier-ignore
    cluster.metadata.annotations = {
      'latest-token.dogwatch.dev/g0': 'held',
      'latest-token.dogwatch.dev/g1': 'applied',
    };
    const topology = { ...condition('TopologyReconciled', false), message: 'bad patch' };
    const failedAfter = (ms: number, reason = 'ReconcileFailed') => {
      vi.advanceTimersByTime(ms);
      cluster.status.conditions[2] = { ...topology, reason };
      return read(objects, failures).failures;
    };
    const early = [failedAfter(0), failedAfter(900, 'ClusterUpgrading'), failedAfter(900), failedAfter(900)];
    expect(early.filter(Boolean)).toEqual([]);
    expect(failedAfter(100)).toEqual([
      { token: 'held', code: 'reconcile-failed', message: expect.stringMatching(/bad patch$/) },
    ]);
  });
});
