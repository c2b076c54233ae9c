import { mkdir, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, StartError } from '../../process/start-error.js';
import { executable, findProgram, fromCondaForge, type Installer, type Search } from './programs.js';

const ADVICE =
  'The Temporal CLI is needed. Install it (https://docs.temporal.io/cli, or "brew install temporal"), and put ' +
  '"temporal" on PATH or its path in DOGWATCH_TEMPORAL.';

/**
 * Finds the `temporal` program in DOGWATCH_TEMPORAL, on PATH or in Dogwatch's cache, and installs it if it is missing.
 */
export async function findTemporal(search: Search & { installers?: Installer[] } = {}): Promise<string> {
  const { env = process.env, installers = [installFromCondaForge, downloadWithSdk] } = search;

  if (env.DOGWATCH_TEMPORAL) {
    const named = await executable(env.DOGWATCH_TEMPORAL, env);
    if (named) return resolve(named);
    throw new StartError(`DOGWATCH_TEMPORAL is ${env.DOGWATCH_TEMPORAL}, which is not a program that can be run.`);
  }
  return findProgram({ name: 'temporal', title: 'the Temporal CLI', installers, advice: ADVICE }, search);
}

export const installFromCondaForge = fromCondaForge('temporalio-cli', 'temporal');

/** The SDK downloads the CLI only when it starts a server, so this installer starts a server and stops it again. */
const downloadWithSdk: Installer = async (folder) => {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  await mkdir(folder);
  const server = await TestWorkflowEnvironment.createLocal({
    server: { executable: { type: 'cached-download', downloadDir: folder } },
  }).catch((error: unknown) => {
    throw new Error(`the Temporal SDK could not download it (${messageOf(error).split('\n')[0]})`);
  });
  await server.teardown();
  const [program] = await readdir(folder);
  if (!program) throw new Error('the Temporal SDK did not keep its download');
  return join(folder, program);
};
