// A PostgreSQL server of its own, on loopback, with its default settings.
import { chown, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import pRetry from 'p-retry';
import { ManagedProcess } from '../managed-process.js';
import { reservePort } from '../ports.js';

/** PostgreSQL refuses to run as root, so root runs it as "nobody". */
const USER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

export class Postgres extends ManagedProcess {
  private constructor(
    /** The folder with PostgreSQL's programs. */
    readonly bin: string,
    private readonly dir: string,
    readonly port: number,
  ) {
    const settings = ['-c', 'listen_addresses=127.0.0.1', '-c', 'unix_socket_directories='];
    const connection = { PGHOST: '127.0.0.1', PGPORT: String(port), PGUSER: 'temporal' };
    super([join(bin, 'postgres'), '-D', dir, ...settings], connection, { ...USER, cwd: dir });
  }

  /** Makes an empty data folder, and starts nothing yet. */
  static async create(): Promise<Postgres> {
    const bin = await programsFolder();
    const dir = await mkdtemp(join(tmpdir(), 'dogwatch-postgres-'));
    if (USER) await chown(dir, USER.uid, USER.gid);
    const flags = ['--username=temporal', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync'];
    await execa(join(bin, 'initdb'), [...flags, dir], { ...USER, cwd: dir });
    return new Postgres(bin, dir, await reservePort());
  }

  /** Runs a client program, such as psql or pg_dump, against this server. Returns what it printed. */
  async run(program: string, ...args: string[]): Promise<string> {
    return (await execa(join(this.bin, program), args, { env: this.env })).stdout;
  }

  /** Starts the server if it is not running, and waits until it takes connections. */
  async ready(): Promise<void> {
    this.start();
    await pRetry(() => this.run('pg_isready'), { retries: 600, factor: 1, minTimeout: 100 }).catch((cause: unknown) => {
      throw new Error(`PostgreSQL did not start: ${this.output}`, { cause });
    });
  }

  async close(): Promise<void> {
    // Unlike SIGKILL, an immediate shutdown releases the shared memory.
    await this.stop('SIGQUIT');
    await rm(this.dir, { recursive: true, force: true });
  }
}

/** Debian keeps the server's programs off PATH. */
async function programsFolder(): Promise<string> {
  const { stdout, failed } = await execa('pg_config', ['--bindir'], { reject: false });
  if (failed) throw new Error('PostgreSQL 12 or later must be installed, with "pg_config" on PATH.');
  return stdout;
}
