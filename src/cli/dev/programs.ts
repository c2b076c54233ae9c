// Finds third-party programs, and installs the missing ones in Dogwatch's cache.
import { mkdir, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { execa } from 'execa';
import { lock } from 'proper-lockfile';
import which from 'which';
import { messageOf, StartError } from '../../process/start-error.js';

export interface Program {
  /** Its name on PATH. */
  name: string;
  /** Its name in a sentence. */
  title: string;
  /** Tried in order when the program is not on this machine yet. */
  installers: Installer[];
  /** Tells the user what to install, when no installer could. */
  advice: string;
}

export interface Search {
  env?: NodeJS.ProcessEnv;
  cache?: string;
  /** Called before an install begins, because an install takes a while. */
  notify?: (message: string) => void;
}

/**
 * Installs the program under an empty folder and resolves with its path, or rejects with the reason for the failure.
 */
export type Installer = (folder: string, env: NodeJS.ProcessEnv) => Promise<string>;

/** Finds the program on PATH or in Dogwatch's cache, and installs it in the cache if it is missing. */
export async function findProgram(program: Program, search: Search = {}): Promise<string> {
  const { env = process.env, cache = envPaths('dogwatch', { suffix: '' }).cache, notify } = search;
  const link = join(cache, program.name);
  const found = (await executable(program.name, env)) ?? (await executable(link, env));
  if (found) return found;

  notify?.(`Installing ${program.title} in ${cache}...`);
  await mkdir(cache, { recursive: true });
  const release = await lock(link, { realpath: false, retries: { retries: 1200, factor: 1, minTimeout: 500 } });
  try {
    if (!(await executable(link, env))) await install(program, link, env);
    return link;
  } finally {
    await release();
  }
}

/** The link is created last, so that an interrupted install is never mistaken for a complete one. */
async function install({ installers, advice }: Program, link: string, env: NodeJS.ProcessEnv): Promise<void> {
  const folder = `${link}-cli`;
  const reasons: string[] = [];
  await rm(link, { force: true });
  for (const installer of installers) {
    await rm(folder, { recursive: true, force: true });
    try {
      return await symlink(await installer(folder, env), link);
    } catch (error) {
      reasons.push(messageOf(error));
    }
  }
  throw new StartError(`${advice} Installing it for you failed: ${reasons.join('; ')}.`);
}

export function fromCondaForge(packageName: string, programName: string): Installer {
  return async (folder, env) => {
    const conda = (await executable('micromamba', env)) ?? (await executable('conda', env));
    if (!conda) throw new Error('neither micromamba nor conda is on PATH');
    const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '--channel', 'conda-forge'];
    const { failed, stderr } = await execa(conda, [...args, packageName], { env, stdin: 'ignore', reject: false });
    if (failed) throw new Error(`${conda} could not install ${packageName} (${stderr.trim().split('\n').at(-1)})`);
    return join(folder, 'bin', programName);
  };
}

export function executable(name: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  return which(name, { path: env.PATH, nothrow: true });
}
