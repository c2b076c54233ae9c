// Runs a pod's container as a process on loopback. Each mount becomes a folder and each port a free one, wherever the
// command, the variables or the mounted files name them. This checkout stands in for the image. The security context
// and the resources are not applied.
import { mkdir, mkdtemp, readFile, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { reservePort } from '../support/ports.js';
import { named, scratch } from './helm.js';

/** What the pod's volumes and variables may refer to. */
export interface Surroundings {
  objects: any[];
  secrets: Record<string, Record<string, string>>;
  /** The variables that a kubelet would add. */
  env?: Record<string, string>;
}

export const ENTRYPOINT: string[] = JSON.parse(/^ENTRYPOINT (.*)/m.exec(await readFile('Dockerfile', 'utf8'))![1]);

export async function podProcess(deployment, { objects, secrets, env: added }: Surroundings) {
  const { metadata, spec } = deployment.spec.template;
  const [container] = spec.containers;
  const root = await realpath(await mkdtemp(join(scratch, 'pod-')));
  const volumeOf = (mount) => spec.volumes.find(({ name }) => name === mount.name);

  const folders = new Map([['/app', process.cwd()]]);
  for (const mount of container.volumeMounts) {
    const claim = volumeOf(mount).persistentVolumeClaim?.claimName;
    const folder = claim
      ? join(await realpath(scratch), named(objects, 'PersistentVolumeClaim', claim).metadata.name)
      : join(root, mount.name);
    await mkdir(folder, { recursive: true });
    folders.set(mount.mountPath, folder);
  }
  const mounted = new RegExp(`(?<![\\w/.+=-])(${[...folders.keys()].join('|')})(?![\\w.-])`, 'g');
  const local = (text: string) => text.replaceAll(mounted, (path) => folders.get(path)!);

  for (const mount of container.volumeMounts) {
    const { configMap, secret } = volumeOf(mount);
    if (!configMap && !secret) continue;
    const files = configMap ? named(objects, 'ConfigMap', configMap.name).data : secrets[secret.secretName];
    for (const [name, text] of Object.entries<string>(files)) {
      const mode = (configMap ?? secret).defaultMode;
      await writeFile(join(local(mount.mountPath), name), configMap ? local(text) : text, { mode });
    }
  }

  const env = { PATH: process.env.PATH, ...added };
  for (const { name, value = '', valueFrom } of container.env) {
    const key = valueFrom?.secretKeyRef;
    env[name] = key ? secrets[key.name][key.key] : local(value.replaceAll('$$', '$'));
  }

  const { name: portName, containerPort } = container.ports?.[0] ?? {};
  const port = await reservePort();
  const exec = (command: string[]) => {
    const [file, ...args] = command.map((arg) => (arg === String(containerPort) ? String(port) : local(arg)));
    return execa(file, args, { cwd: local(container.workingDir), env, extendEnv: false, reject: false, all: true });
  };
  const url = (target: string) => {
    if (target !== portName) throw new Error(`The container has no port named ${target}.`);
    return `http://127.0.0.1:${port}`;
  };

  let child: ReturnType<typeof exec> | undefined;
  const pod = {
    labels: metadata.labels,
    output: '',
    running: false,
    local,
    exec,
    url,

    start() {
      child = exec([...(container.command ?? ENTRYPOINT), ...(container.args ?? [])]);
      pod.running = true;
      child.all.on('data', (chunk) => (pod.output += chunk));
      child.on('exit', () => (pod.running = false));
    },

    /** The command lines of the first process's children. */
    async children() {
      const pids = (await readFile(`/proc/${child!.pid}/task/${child!.pid}/children`, 'utf8')).match(/\d+/g) ?? [];
      return (await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/cmdline`, 'utf8')))).join('\n');
    },

    /** Sends SIGTERM to the container's first process only, as a kubelet does. Resolves with the exit code. */
    async stop() {
      if (pod.running) process.kill(child!.pid!, 'SIGTERM');
      return (await child)?.exitCode;
    },

    /** Whether the startup, the liveness and the readiness probe pass. */
    probes: () =>
      Promise.all(
        ['startupProbe', 'livenessProbe', 'readinessProbe'].map((kind) => {
          const { path, port: target } = container[kind].httpGet;
          return fetch(url(target) + path).then(
            ({ ok }) => ok,
            () => false,
          );
        }),
      ),
  };
  return pod;
}
