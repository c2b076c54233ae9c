// How the configured programs are found and run.
import { resolve } from 'node:path';
import { execa, type Result } from 'execa';
import { withTimeout } from '../../concurrency/timeout.js';
import { ConfigError } from '../../config/fields/config-error.js';
import { formatDuration } from '../../rule/time.js';
import { signal as send } from './processes.js';
import { scriptFault } from './script.js';
import { ending, type Variables, withOutput } from './words.js';

const OUTPUT_BYTES = 1024 * 1024;

export interface Launch {
  file: string;
  args: string[];
  cwd: string;
  env: Variables;
  /** The part of `env` that the config names. */
  secrets: Variables;
}

/** As in a shell, a name without a slash is looked up on PATH. */
export function programPath(program: string, baseDir: string): string {
  return program.includes('/') ? resolve(baseDir, program) : program;
}

/** `key` is where the config names them. */
export function environment(key: string, names: string[]): Pick<Launch, 'env' | 'secrets'> {
  const missing = names.filter((name) => process.env[name] === undefined);
  if (missing.length > 0) {
    throw new ConfigError(`${key}: the environment lacks ${missing.join(', ')}. Set it, or take it out of this list`);
  }
  const values = (wanted: string[]): Variables =>
    Object.fromEntries(Object.entries(process.env).filter(([name]) => wanted.includes(name))) as Variables;
  return { env: values([...names, 'PATH', 'HOME']), secrets: values(names) };
}

export interface Question {
  /** The program's key in the config. */
  role: 'observe' | 'kubeconfig';
  input: unknown;
  timeout: number;
  signal: AbortSignal;
}

/** Runs a program that only reads, and gives its stdout. No error quotes that, since it may be a kubeconfig. */
export async function ask(launch: Launch, { role, input, timeout, signal }: Question): Promise<string> {
  signal.throwIfAborted();
  const { file, args, cwd, env } = launch;
  const child = execa(file, args, {
    cwd,
    env,
    extendEnv: false,
    input: `${JSON.stringify(input)}\n`,
    maxBuffer: OUTPUT_BYTES,
    encoding: 'buffer',
    stripFinalNewline: false,
    detached: true,
    reject: false,
  });
  const message = `The ${role} program did not finish within ${formatDuration(timeout)}.`;
  const result = await withTimeout({ timeoutMs: timeout, message, signal }, () => child).catch((error: unknown) => {
    // The whole group, or each hung read would leave a script's children behind.
    if (child.pid) send(-child.pid, 'SIGKILL');
    throw error;
  });
  if (result.failed) throw new Error(await faultOf(`The ${role} program`, result, launch));
  return new TextDecoder().decode(result.stdout);
}

async function faultOf(
  subject: string,
  result: Result<{ encoding: 'buffer'; reject: false }>,
  { file, env, secrets }: Launch,
): Promise<string> {
  const { isMaxBuffer, exitCode, signal, code, stderr } = result;
  if (isMaxBuffer) return `${subject} printed more than 1 MiB.`;
  const fault = await scriptFault(file, env.PATH);
  if (fault || (exitCode === undefined && !signal)) return `${subject} ${file} could not be run: ${fault ?? code}.`;
  // An activity keeps the first 1,000 characters of an error, and the cause is usually last.
  return withOutput(`${subject} ${ending(exitCode, signal)}`, new TextDecoder().decode(stderr), secrets, 800);
}
