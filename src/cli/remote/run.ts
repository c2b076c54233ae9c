import type { Command } from 'commander';
import { Dogwatch, DogwatchError } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { type CreateFlags, DEFAULT_URL, type Flags, type GroupFlags } from './flags.js';
import { printJson } from './outcome.js';
import { sanitize } from './panel.js';
import * as reads from './reads.js';
import * as status from './status.js';
import * as writes from './writes.js';

const ACTIONS = { ...reads, ...status, ...writes };

export type ActionName = keyof typeof ACTIONS;
type Action = (api: Dogwatch, flags: Flags, name?: string) => Promise<void>;

export async function run(action: ActionName, command: Command): Promise<void> {
  const flags = command.opts<Flags>();
  const token = process.env.DOGWATCH_TOKEN?.trim();
  try {
    const url = flags.url ?? (process.env.DOGWATCH_URL?.trim() || DEFAULT_URL);
    const api = new Dogwatch({ url, token, patience: 30_000, onResend: resendNotice() });
    await (ACTIONS[action] as Action)(api, flags, command.args[0]);
  } catch (error) {
    if (!(error instanceof DogwatchError)) throw error;
    if (flags.json && error.problem) printJson(error.problem);
    throw new StartError(sanitize(explain(error, flags, token)));
  }
}

/** Gives up at the third unanswered request, so that a user at a terminal soon learns that the API is not running. */
function resendNotice(): (error: DogwatchError) => void {
  let unanswered = 0;
  return (error) => {
    if (error.status !== undefined) console.error(`${sanitize(error.message)} Sending it again...`);
    else if (++unanswered > 2) throw error;
  };
}

function explain({ message, status, cause }: DogwatchError, flags: Flags, token?: string): string {
  if (status === 401)
    return token ? 'The API does not know DOGWATCH_TOKEN.' : 'Set DOGWATCH_TOKEN: this API needs a token.';
  if (cause) return `${message} Start it, or set DOGWATCH_URL.`;
  return inFlagTerms(message, flags);
}

/** The API's messages name the fields of a request. */
function inFlagTerms(message: string, { group }: CreateFlags | GroupFlags): string {
  return message
    .replace('send "supersede": true', 'pass --supersede')
    .replace('expectedWorkers', '--expected-workers')
    .replace(/groups\[(\d+)\]\./g, (_, index: string) =>
      Array.isArray(group) ? `--group ${group[Number(index)]?.name}: ` : '--',
    );
}
