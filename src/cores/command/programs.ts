// How the configured programs are found and run.
import { resolve } from 'node:path';
import { execa, type Result } from 'execa';
import { withTimeout } from '../../concurrency/timeout.js';
import { ConfigError } from '../../config/fields/config-error.js';
import { formatDuration } from '../../rule/time.js';
import { MAX_LIST_PAGE_MIB } from '../listing.js';
import { describeExit, type Variables, withOutput } from './messages.js';
import { sendSignal } from './processes.js';
import { shebangProblem } from './script.js';

const MAX_STDERR_MIB = 1;
const MAX_STDOUT_MIB = { observe: 1, kubeconfig: 1, list: MAX_LIST_PAGE_MIB };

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

/** `key` is the path of the config key that lists the variables. */
export function environment(key: string, names: string[]): Pick<Launch, 'env' | 'secrets'> {
  const missing = names.filter((name) => process.env[name] === undefined);
  if (missing.length > 0) {
    throw new ConfigError(
      `${key}: the environment lacks ${missing.join(', ')}. Set each variable, or remove it from this list`,
    );
  }
  const values = (wanted: string[]): Variables =>
    Object.fromEntries(Object.entries(process.env).filter(([name]) => wanted.includes(name))) as Variables;
  return { env: values([...names, 'PATH', 'HOME']), secrets: values(names) };
}

export interface Query {
  /** The program's key in the config. */
  role: keyof typeof MAX_STDOUT_MIB;
  input: unknown;
  timeout: number;
  signal: AbortSignal;
}

/** Runs a read-only program and returns its stdout. No error quotes stdout, because it may be a kubeconfig. */
export async function runQuery(launch: Launch, { role, input, timeout, signal }: Query): Promise<string> {
  signal.throwIfAborted();
  const { file, args, cwd, env } = launch;
  const child = execa(file, args, {
    cwd,
    env,
    extendEnv: false,
    input: `${JSON.stringify(input)}\n`,
    // execa would escape all of stdout for its own error message, which takes seconds for a long list.
    buffer: { stdout: false },
    maxBuffer: MAX_STDERR_MIB * 2 ** 20,
    encoding: 'buffer',
    stripFinalNewline: false,
    detached: true,
    reject: false,
  });
  const message = `The ${role} program did not finish within ${formatDuration(timeout)}.`;
  const finished = Promise.all([child, readStdout(child.stdout, role)]);
  const [result, stdout] = await withTimeout({ timeoutMs: timeout, message, signal }, () => finished).catch(
    (error: unknown) => {
      // Kill the whole process group. Otherwise every script that hangs would leave its children behind.
      if (child.pid) sendSignal(-child.pid, 'SIGKILL');
      throw error;
    },
  );
  if (result.failed) throw new Error(await failureMessage(role, result, launch));
  return stdout;
}

async function readStdout(stdout: AsyncIterable<Buffer>, role: Query['role']): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stdout) {
    bytes += chunk.length;
    if (bytes > MAX_STDOUT_MIB[role] * 2 ** 20) {
      throw new Error(`The ${role} program printed more than ${MAX_STDOUT_MIB[role]} MiB.`);
    }
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** No error quotes the text, which may hold a secret that Dogwatch does not know. `wanted` says what it should be. */
export function parseOutput(role: Query['role'], text: string, wanted: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const printed = text.trim() ? 'something other than JSON' : 'nothing';
    throw new Error(`The ${role} program printed ${printed}. It must print ${wanted}.`);
  }
}

async function failureMessage(
  role: Query['role'],
  result: Result<{ encoding: 'buffer'; reject: false; buffer: { stdout: false } }>,
  { file, env, secrets }: Launch,
): Promise<string> {
  const { isMaxBuffer, exitCode, signal, code, stderr } = result;
  const subject = `The ${role} program`;
  if (isMaxBuffer) return `${subject} printed more than ${MAX_STDERR_MIB} MiB on stderr.`;
  const problem = await shebangProblem(file, env.PATH);
  if (problem || (exitCode === undefined && !signal)) return `${subject} ${file} could not be run: ${problem ?? code}.`;
  // An activity keeps the first 1,000 characters of an error, and the cause is usually last.
  return withOutput(`${subject} ${describeExit(exitCode, signal)}`, new TextDecoder().decode(stderr), secrets, 800);
}
