// The question that a command asks on a terminal, before it does what cannot be undone.
import { createInterface } from 'node:readline';
import type { Cluster, Dogwatch, Permission } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { sanitize } from '../terminal.js';
import type { ConfirmFlags } from './flags.js';
import { requirePermission } from './permissions.js';

interface Confirmation {
  /** A caller who lacks it is refused before the question. */
  permission: Permission;
  refusal: string;
  /** It is called only if there is someone to ask. */
  question: () => string | Promise<string>;
}

/** Throws `refusal` unless the user agrees. */
export async function confirm(
  api: Dogwatch,
  { yes }: ConfirmFlags,
  { permission, refusal, question }: Confirmation,
): Promise<void> {
  if (!process.stdin.isTTY || yes) return;
  await requirePermission(api, permission);
  if (!(await ask(sanitize(await question())))) throw new StartError(refusal);
}

/** Goes before a question that counts the nodes of a cluster that was just refreshed. */
export function countCaveat({ health }: Cluster): string {
  return health === 'unknown' ? 'The core could not be read, so this count may be wrong. ' : '';
}

/** Ctrl-C and Ctrl-D count as "no". */
async function ask(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: `${question} [y/N] ` });
  terminal.prompt();
  for await (const answer of terminal) {
    terminal.close();
    return /^y(es)?$/i.test(answer.trim());
  }
  console.error();
  return false;
}
