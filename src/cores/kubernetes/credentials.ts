// Loads the address of the management cluster and the credentials for it.
import { readFile } from 'node:fs/promises';
import type { Agent, RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import type { KubeConfig } from '@kubernetes/client-node';
import { parse } from 'yaml';

const IDLE_CONNECTION_TIMEOUT_MS = 30_000;

export interface Source {
  /** An absolute path. If this is not set, the pod's service account is used. */
  kubeconfig?: string;
  context?: string;
}

export interface Credentials {
  server: string;
  /** Holds secrets. */
  options: RequestOptions;
}

/** Reads every file again, and runs the exec plugin if there is one. */
export async function loadCredentials({ kubeconfig, context }: Source): Promise<Credentials> {
  // The package takes about a second to import, and most processes never need it.
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  if (kubeconfig) await loadFile(config, kubeconfig, context);
  else if (process.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else throw new Error('Dogwatch does not run in a pod, so this core needs the path of a file in `kubeconfig`.');

  const server = config.getCurrentCluster()?.server;
  if (!server) throw new Error(`${kubeconfig} has no context "${config.getCurrentContext() ?? ''}". Set \`context\`.`);
  const options: RequestOptions = { timeout: IDLE_CONNECTION_TIMEOUT_MS };
  await config.applyToHTTPSOptions(options).catch((error: unknown) => {
    const hint = 'Check its certificate files and its exec plugin; a plain http:// server is not allowed.';
    throw new Error(`The credentials of ${kubeconfig ?? 'the pod'} cannot be loaded${codeOf(error)}. ${hint}`);
  });
  Object.assign(options.agent as Agent, { keepAlive: true });
  return { server, options };
}

interface KubeconfigFile {
  users?: { user?: { token?: string; tokenFile?: string; exec?: { command: string } } }[];
}

/**
 * @kubernetes/client-node ignores `tokenFile`. Unlike kubectl, it also does not resolve a plugin's relative path
 * against the kubeconfig's folder. This function does both.
 */
async function loadFile(config: KubeConfig, path: string, context?: string): Promise<void> {
  const folder = dirname(path);
  try {
    const file = parse(await readText(path), { logLevel: 'error' }) as KubeconfigFile;
    config.loadFromString(JSON.stringify(file));
    if (context) config.setCurrentContext(context);
    const current = config.getCurrentUser();
    const { tokenFile, exec } = (current && file.users?.[config.getUsers().indexOf(current)]?.user) ?? {};
    if (current && tokenFile) Object.assign(current, { token: (await readText(resolve(folder, tokenFile))).trim() });
    if (current && exec?.command.includes('/')) {
      Object.assign(current, { exec: { ...exec, command: resolve(folder, exec.command) } });
    }
    config.makePathsAbsolute(folder);
  } catch (error) {
    // A parser's error quotes the file, so it is not kept as the cause.
    throw new Error(`${path} cannot be read as a kubeconfig${codeOf(error)}.`);
  }
}

async function readText(path: string): Promise<string> {
  return legacyHookDecode(await readFile(path));
}

/** Only the error's code and path are safe to show. Its message may quote a file or a plugin's output. */
function codeOf(error: unknown): string {
  const { code, path } = error as NodeJS.ErrnoException;
  return code ? ` (${[code, path].filter(Boolean).join(': ')})` : '';
}
