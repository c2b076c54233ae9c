import { goBuild } from '../go-build.js';

/** Each manager's folder in the cluster-api repository. It is both its Go package and the home of its manifests. */
export const MANAGERS = {
  core: 'core',
  bootstrap: 'bootstrap/kubeadm',
  'control-plane': 'controlplane/kubeadm',
  infrastructure: 'test/infrastructure/docker',
};

export type ManagerName = keyof typeof MANAGERS;

/** Returns the folder that holds Cluster API's four managers. */
export function buildManagers(): Promise<string> {
  return goBuild({
    name: 'cluster-api',
    title: "Cluster API's managers",
    module: new URL('.', import.meta.url),
    // An unoptimised build takes much less time, and the managers mostly wait.
    flags: ['-gcflags=all=-N -l'],
    programs: MANAGERS,
    root: 'sigs.k8s.io/cluster-api',
  });
}
