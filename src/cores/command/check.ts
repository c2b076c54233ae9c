import { access, constants, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import which from 'which';
import type { CommandConfig } from './config.js';
import { programPath } from './programs.js';
import { ifErrorCode } from './records.js';
import { shebangProblem } from './script.js';

/** Runs no program and writes nothing. */
export async function checkSetup(config: CommandConfig, baseDir: string, stateDir: string): Promise<string> {
  for (const role of ['start', 'observe', 'list', 'kubeconfig'] as const) {
    const [program] = config[role] ?? [];
    if (program === undefined) continue;
    const path = programPath(program, baseDir);
    const problem = await shebangProblem(path);
    if (problem) throw new Error(`The ${role} program ${path} cannot be run: ${problem}.`);
    if (await which(path, { nothrow: true })) continue;
    const hint = program.includes('/')
      ? 'is missing or not executable. Fix the path, or run chmod +x on it.'
      : `is not on PATH. Install it, or write ./${program} for a file beside the config.`;
    throw new Error(`The ${role} program ${path} ${hint}`);
  }
  await requireWritable(stateDir).catch((error: Error) => {
    throw new Error(`Cannot keep state in ${stateDir}: ${error.message}. Name a writable folder in stateDir.`);
  });
  return `its programs and variables are there, and its state goes in ${stateDir}`;
}

/** A missing folder will be created later, so check its nearest existing ancestor instead. */
async function requireWritable(path: string): Promise<void> {
  const found = await stat(path).catch(ifErrorCode('ENOENT', null));
  if (!found) return requireWritable(dirname(path));
  if (!found.isDirectory()) throw new Error('it is not a folder');
  await access(path, constants.W_OK | constants.X_OK);
}
