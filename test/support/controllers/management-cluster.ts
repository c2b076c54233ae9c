// A management cluster with Cluster API's own controllers and in-memory machines, all as plain processes.
import { checkFree, LOOPBACK } from '../../../src/process/ports.js';
import type { KubeAddress } from '../kube-admin.js';
import { startKubeServer } from '../kube-server.js';
import { ManagedProcess, withFlags } from '../managed-process.js';
import { findProgram } from '../programs.js';
import { buildManagers, type ManagerName, MANAGERS } from './build.js';
import { HOLD_POLICY, POLICY_FLAGS } from './hold-machines.js';
import { startManager } from './manager.js';
import { manifestFolder, readCrds } from './manifests.js';

/** The infrastructure manager always listens here, and gives its workload clusters the ports from 20000 upwards. */
const IN_MEMORY_PORT = 19_000;

/** The file in the server's folder by which a test run attaches to controllers that are already running. */
export const ADDRESS_FILE = 'address.json';

export interface ControllersAddress extends KubeAddress {
  manifests: string;
}

export async function startControllers() {
  const manifests = manifestFolder();
  await checkFree({ host: LOOPBACK, port: IN_MEMORY_PORT }).catch(() => {
    throw new Error(
      `Port ${IN_MEMORY_PORT} is in use, and Cluster API's in-memory provider needs it. ` +
        'If "npm run controllers" is running, stop it or set DOGWATCH_CONTROLLERS to the folder that it printed.',
    );
  });
  await buildManagers();
  const garbageCollector = await findProgram('kube-controller-manager');
  const server = await startKubeServer(POLICY_FLAGS);
  const processes: Record<string, ManagedProcess> = {};

  async function close() {
    await Promise.all(Object.values(processes).map((child) => child.kill()));
    await server.close();
  }

  try {
    const names = Object.keys(MANAGERS) as ManagerName[];
    await server.create((await Promise.all(names.map((name) => readCrds(manifests, name)))).flat());
    await server.kubectl('wait', '--for=condition=Established', '--timeout=180s', 'crd', '--all');
    await server.create(HOLD_POLICY);
    // The garbage collector looks for new kinds only every 30 seconds, so it starts after the CRDs.
    const flags = {
      kubeconfig: server.adminKubeconfig,
      controllers: 'garbagecollector',
      'leader-elect': false,
      'secure-port': 0,
    };
    processes['garbage collector'] = new ManagedProcess(withFlags(garbageCollector, flags), {});
    processes['garbage collector'].start();
    const starts = names.map(async (name) => (processes[name] = await startManager(server, manifests, name)));
    // Every start must have ended before a failure closes the processes.
    await Promise.allSettled(starts);
    await Promise.all(starts);
  } catch (error) {
    await close();
    throw error;
  }

  return {
    address: { ...server.address, manifests } satisfies ControllersAddress,
    close,
    /** The last output of each process that ended by itself. */
    crashes: () =>
      Object.entries(processes)
        .filter(([, { crashed }]) => crashed)
        .map(([name, { output }]) => `The process "${name}" ended by itself:\n${output.slice(-3000)}`),
  };
}
