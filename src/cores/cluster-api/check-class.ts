// Checks the ClusterClass for what a dry run does not show: Cluster API accepts a Cluster whose class is broken.
import { isForbidden } from '../kubernetes/client.js';
import type { ClusterApiConfig } from './config.js';
import { type ClusterClass, conditionOf, isPaused, isTrue, type Kube } from './objects.js';

interface ControlPlaneTemplate {
  spec: { template: { spec?: { kubeadmConfigSpec?: { clusterConfiguration?: { etcd?: { external?: object } } } } } };
}

/** `kube` is for the class's namespace. Returns a sentence for each thing that could not be checked. */
export async function checkClass(kube: Kube, name: string, config: ClusterApiConfig): Promise<string[]> {
  const found = await kube.get('clusterclasses', name).catch(undefinedIfForbidden);
  if (found === undefined) {
    return [`In the namespace "${kube.namespace}", Dogwatch may not get clusterclasses, so the class is not checked.`];
  }
  if (!found) {
    const hint = 'Create it, or set clusterClass. Cluster API takes a ClusterClass only with CLUSTER_TOPOLOGY=true.';
    throw new Error(`The namespace "${kube.namespace}" has no ClusterClass "${name}". ${hint}`);
  }
  const problem = workerClassProblem(found, config.workerClass) ?? statusProblem(found);
  if (problem) throw new Error(`The ClusterClass "${name}" ${problem}`);
  return checkControlPlaneSize(kube, found, config.controlPlaneReplicas);
}

function workerClassProblem({ spec }: ClusterClass, workerClass: string): string | undefined {
  const classes = spec?.workers?.machineDeployments?.map((deployment) => deployment.class) ?? [];
  if (classes.includes(workerClass)) return undefined;
  const hint =
    classes.length > 0
      ? `Set workerClass to one of: ${classes.join(', ')}.`
      : 'Add that worker class to the ClusterClass.';
  return `has no worker class "${workerClass}". ${hint}`;
}

/** Cluster API builds nothing from a class until it has reconciled the class's current generation without an error. */
function statusProblem(found: ClusterClass): string | undefined {
  const variables = conditionOf(found, 'VariablesReady');
  if (variables?.status === 'False') return `has variables that are not ready: ${variables.message}`;
  // False means only that a template has a newer API version.
  if (conditionOf(found, 'RefVersionsUpToDate')?.status === 'Unknown') {
    return "names a template that Cluster API cannot read. Check that each one exists; the core manager's log names it.";
  }
  if (isTrue(found, 'VariablesReady') && found.status?.observedGeneration === found.metadata.generation) {
    return undefined;
  }
  if (isPaused({ metadata: found.metadata })) return 'is paused, so Cluster API has not reconciled it.';
  return "has not been reconciled. Check that Cluster API's core manager runs, with CLUSTER_TOPOLOGY=true.";
}

/** Cluster API accepts a Cluster with any size. Only afterwards does it refuse that Cluster's KubeadmControlPlane. */
async function checkControlPlaneSize(kube: Kube, { spec }: ClusterClass, replicas = 1): Promise<string[]> {
  const ref = spec?.controlPlane?.templateRef;
  if (replicas % 2 === 1 || ref?.kind !== 'KubeadmControlPlaneTemplate') return [];
  const rule = `controlPlaneReplicas is ${replicas}, and a KubeadmControlPlane takes an even size only with an external etcd.`;
  const path = `/apis/${ref.apiVersion}/namespaces/${kube.namespace}/kubeadmcontrolplanetemplates/${ref.name}`;
  const template = await kube.call<ControlPlaneTemplate>('GET', path).catch(undefinedIfForbidden);
  if (!template) return [`${rule} Dogwatch may not get kubeadmcontrolplanetemplates, so that is not checked.`];
  if (hasExternalEtcd(template)) return [];
  if (mayPatchExternalEtcd(spec?.patches)) return [`${rule} Check that the class's patches set one.`];
  throw new Error(`${rule} The template "${ref.name}" has none. Set an odd size, such as ${replicas + 1}.`);
}

function hasExternalEtcd({ spec }: ControlPlaneTemplate): boolean {
  return spec.template.spec?.kubeadmConfigSpec?.clusterConfiguration?.etcd?.external !== undefined;
}

function mayPatchExternalEtcd(patches: NonNullable<ClusterClass['spec']>['patches'] = []): boolean {
  const inline = patches.flatMap(({ definitions = [] }) => definitions.flatMap(({ jsonPatches }) => jsonPatches));
  return (
    patches.some(({ external }) => external) || inline.some((each) => /etcd.*external/i.test(JSON.stringify(each)))
  );
}

function undefinedIfForbidden(error: unknown): undefined {
  if (isForbidden(error)) return undefined;
  throw error;
}
