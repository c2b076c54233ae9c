// One process of a deployment, which can be stopped, killed and started again.
import { basename } from 'node:path';
import { execa, type ResultPromise } from 'execa';

/** The environment as it is now, less the developer's own Temporal settings, which could name a real server. */
export function inherited() {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_')));
}

/** A command line in which each flag is written as `--name=value`. */
export function withFlags(file: string, flags: object) {
  return [file, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
}

export class ManagedProcess {
  /** All that it has printed, over all its runs. */
  output = '';
  /** It ended without being asked to. */
  crashed = false;
  private child?: ResultPromise;

  constructor(
    private readonly command: string[],
    readonly env: Record<string, string>,
    private readonly options: { uid?: number; gid?: number; cwd?: string } = {},
  ) {}

  get pid() {
    return this.child?.pid;
  }

  /** For the message of a failure. */
  get report() {
    const state = this.crashed ? 'has crashed' : this.child ? 'runs' : 'was stopped';
    const name = this.command
      .map((word) => basename(word))
      .slice(0, 3)
      .join(' ');
    return `--- ${name} ${state}\n${this.output.slice(-3000)}`;
  }

  /** Returns at once. Does nothing if the process is running. */
  start() {
    if (this.child) return;
    const [file, ...args] = this.command;
    const options = { env: { ...inherited(), ...this.env }, extendEnv: false, reject: false, buffer: false } as const;
    this.child = execa(file, args, { ...options, ...this.options, all: true, forceKillAfterDelay: 20_000 });
    this.child.all!.on('data', (chunk) => (this.output += chunk));
    const { child } = this;
    this.crashed = false;
    void child.then(() => (this.crashed ||= this.child === child));
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM') {
    const child = this.child;
    this.child = undefined;
    child?.kill(signal);
    return await child;
  }

  kill() {
    return this.stop('SIGKILL');
  }
}
