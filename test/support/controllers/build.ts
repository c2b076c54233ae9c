// Builds Cluster API's four managers, at the versions that go.mod pins, into Dogwatch's cache.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import which from 'which';
import { cachedFolder } from '../cache.js';

/** Each manager's folder in the cluster-api repository. It is both its Go package and the home of its manifests. */
export const MANAGERS = {
  core: 'core',
  bootstrap: 'bootstrap/kubeadm',
  'control-plane': 'controlplane/kubeadm',
  infrastructure: 'test/infrastructure/docker',
};

export type ManagerName = keyof typeof MANAGERS;

const MODULE = fileURLToPath(new URL('.', import.meta.url));
/** An unoptimised build takes much less time, and the managers mostly wait. */
const FLAGS = ['-gcflags=all=-N -l', '-ldflags=-s -w', '-buildvcs=false'];

/** Returns the folder that holds the four programs. */
export async function buildManagers(): Promise<string> {
  const pins = await Promise.all(['go.mod', 'go.sum'].map((name) => readFile(join(MODULE, name), 'utf8')));
  const hash = createHash('sha256').update(JSON.stringify([pins, FLAGS, MANAGERS]));
  return cachedFolder(`cluster-api-${hash.digest('hex').slice(0, 12)}`, async (draft) => {
    if (!(await which('go', { nothrow: true }))) {
      throw new Error(
        'These tests build Cluster API\'s managers, so they need "go" on PATH: https://go.dev/doc/install',
      );
    }
    console.error("Building Cluster API's managers with Go. This takes some minutes, once...");
    for (const [name, folder] of Object.entries(MANAGERS)) {
      const args = ['build', ...FLAGS, '-o', join(draft, name), `sigs.k8s.io/cluster-api/${folder}`];
      await execa('go', args, { cwd: MODULE, env: { CGO_ENABLED: '0', GOWORK: 'off' } });
    }
  });
}
