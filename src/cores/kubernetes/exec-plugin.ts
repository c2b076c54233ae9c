// Runs a kubeconfig's exec plugin, and keeps its answer for as long as that answer is good.
import { execa } from 'execa';
import { z } from 'zod';
import { withTimeout } from '../../concurrency/timeout.js';
import { sendSignal } from '../command/processes.js';
import type { ClusterEntry, ExecEntry } from './kubeconfig.js';

/** After a failure, or when a renewed credential is refused too, the plugin is not run again for this long. */
const BACKOFF_MS = 10_000;
const MAX_OUTPUT_BYTES = 1024 * 1024;
const DEFAULT_API_VERSION = 'client.authentication.k8s.io/v1beta1';
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

const optionalText = z.string().nullish();
const answerSchema = z.object({
  status: z
    .object({
      token: optionalText,
      clientCertificateData: optionalText,
      clientKeyData: optionalText,
      expirationTimestamp: optionalText,
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

export interface PluginCredential {
  token?: string | null;
  /** PEM, like the key. */
  clientCertificateData?: string | null;
  clientKeyData?: string | null;
  /** Infinity if the plugin named no time. */
  expiresAt: number;
}

/** Serves one connection, which asks for one credential at a time. */
export class ExecPlugin {
  private last?: { input: string; result: PluginCredential | Error; keepUntil: number };
  private nextRenewalAt = 0;

  /** The signal kills the plugin. No error quotes the plugin's arguments or output, because they may hold secrets. */
  async credential(exec: ExecEntry, cluster: ClusterEntry, signal: AbortSignal): Promise<PluginCredential> {
    const info = execInfo(exec, cluster);
    const input = JSON.stringify([exec, cluster.server, info]);
    if (this.last?.input !== input || Date.now() >= this.last.keepUntil) {
      const result = await run(exec, info, signal).catch((error: Error) => error);
      this.last = { input, result, keepUntil: result instanceof Error ? Date.now() + BACKOFF_MS : result.expiresAt };
    }
    if (this.last.result instanceof Error) throw this.last.result;
    return this.last.result;
  }

  /** The server answered 401 to this credential. That says nothing about a credential that has replaced it. */
  onRefused(credential: PluginCredential): void {
    if (this.last?.result !== credential || Date.now() < this.nextRenewalAt) return;
    this.nextRenewalAt = Date.now() + BACKOFF_MS;
    this.last = undefined;
  }
}

/** The value of KUBERNETES_EXEC_INFO. */
function execInfo({ apiVersion = DEFAULT_API_VERSION, provideClusterInfo }: ExecEntry, entry: ClusterEntry): string {
  const cluster = {
    server: entry.server,
    'tls-server-name': entry['tls-server-name'] || undefined,
    'insecure-skip-tls-verify': entry['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': entry['certificate-authority-data'] || undefined,
    'proxy-url': entry['proxy-url'] || undefined,
    'disable-compression': entry['disable-compression'] || undefined,
    config: entry.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
  const spec = { ...(provideClusterInfo && { cluster }), interactive: false };
  return JSON.stringify({ kind: 'ExecCredential', apiVersion, spec });
}

async function run(exec: ExecEntry, info: string, signal: AbortSignal): Promise<PluginCredential> {
  const subject = `The kubeconfig's exec plugin ${exec.command}`;
  const env = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value]));
  const { failed, code, exitCode, isMaxBuffer, stdout } = await spawn(
    exec,
    { ...env, KUBERNETES_EXEC_INFO: info },
    signal,
  ).catch((error: unknown) => {
    signal.throwIfAborted();
    // Node quotes the argument or variable that it refuses, so only the code is kept.
    return { failed: true, code: (error as NodeJS.ErrnoException).code ?? 'invalid arguments' } as Outcome;
  });
  if (isMaxBuffer) throw new Error(`${subject} printed more than 1 MiB.`);
  if (code) throw new Error(`${subject} could not be run (${code}). ${exec.installHint ?? ''}`.trim());
  if (failed) {
    const end = exitCode === undefined ? 'was killed' : `exited with code ${exitCode}`;
    throw new Error(`${subject} ${end}. Run kubectl with this kubeconfig to see the plugin's output.`);
  }
  try {
    const { expirationTimestamp, ...credential } = answerSchema.parse(JSON.parse(stdout)).status;
    return { ...credential, expiresAt: Date.parse(expirationTimestamp ?? '') || Infinity };
  } catch {
    throw new Error(`${subject} printed no ExecCredential with a token, or with a certificate and its key.`);
  }
}

interface Outcome {
  failed: boolean;
  code?: string;
  exitCode?: number;
  isMaxBuffer: boolean;
  stdout: string;
}

async function spawn({ command, args }: ExecEntry, env: Record<string, string>, signal: AbortSignal): Promise<Outcome> {
  signal.throwIfAborted();
  const options = { env, stdin: 'ignore', stderr: 'ignore', maxBuffer: MAX_OUTPUT_BYTES, reject: false } as const;
  // The plugin gets a process group of its own, so that a script that hangs leaves no child behind.
  const child = execa(command, args ?? [], { ...options, detached: process.platform !== 'win32' });
  const kill = (): void => {
    if (child.pid) sendSignal(process.platform === 'win32' ? child.pid : -child.pid, 'SIGKILL');
  };
  process.once('exit', kill);
  try {
    return await withTimeout({ signal }, () => child);
  } catch (error) {
    kill();
    throw error;
  } finally {
    process.off('exit', kill);
  }
}
