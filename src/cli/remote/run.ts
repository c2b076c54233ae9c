import type { Command } from 'commander';
import { type Dogwatch, DogwatchError } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { printJson, sanitize } from '../terminal.js';
import { connect, variable } from './connect.js';
import type { CreateFlags, Flags, GroupFlags } from './flags.js';
import * as groups from './groups.js';
import { tenantHint, withoutAdvice } from './hints.js';
import * as logs from './logs.js';
import { STAFF_ONLY } from './permissions.js';
import * as reads from './reads.js';
import { report } from './report.js';
import * as status from './status.js';
import * as writes from './writes.js';

const ACTIONS = { ...groups, ...logs, ...reads, ...status, ...writes, report };

export type ActionName = keyof typeof ACTIONS;
type Action = (api: Dogwatch, flags: Flags, ...operands: string[]) => Promise<void>;

export async function run(action: ActionName, command: Command): Promise<void> {
  const flags = command.opts<Flags>();
  flags.tenant ??= variable('DOGWATCH_TENANT');
  const [name] = command.args;
  let api: Dogwatch | undefined;
  try {
    api = connect(flags, { patience: 30_000, onResend: resendNotice() });
    await (ACTIONS[action] as Action)(api, flags, ...command.args);
  } catch (error) {
    if (!(error instanceof DogwatchError)) throw error;
    if (flags.json && error.problem) printJson(error.problem);
    const hint = api && name && mayBeElsewhere(error, action) ? await tenantHint(api, name, flags) : '';
    throw new StartError(sanitize([explain(error, flags), fateOf(error), hint].filter(Boolean).join(' ')));
  }
}

/** Whether the user may have meant another tenant's cluster. A create or an adoption means no cluster that exists. */
function mayBeElsewhere(error: DogwatchError, action: ActionName): boolean {
  return action !== 'create' && action !== 'adopt' && (error.status === 404 || needsTenant(error));
}

function needsTenant({ message }: DogwatchError): boolean {
  return message.startsWith('Dogwatch-Tenant: is required');
}

/** Gives up at the third unanswered request, so that a user at a terminal soon learns that the API is not running. */
function resendNotice(): (error: DogwatchError) => void {
  let unanswered = 0;
  return (error) => {
    if (error.status !== undefined) console.error(`${withoutAdvice(sanitize(error.message))} Sending it again...`);
    else if (++unanswered > 2) throw error;
  };
}

function explain(error: DogwatchError, flags: Flags): string {
  const { message, status, cause } = error;
  if (needsTenant(error)) return 'A staff token must name a tenant, with --tenant or DOGWATCH_TENANT.';
  if (status === 401 && !variable('DOGWATCH_TOKEN')) return 'Set DOGWATCH_TOKEN: this API needs a token.';
  if (status === 401) return `DOGWATCH_TOKEN was not accepted. ${message}`;
  // The API's message names the tenant "*", which is not how an OIDC token says that its owner is staff.
  if (status === 403 && message.includes('needs a staff token')) return STAFF_ONLY;
  if (cause) return `${message} Start it, or set DOGWATCH_URL.`;
  return inFlagTerms(error.mayHaveApplied ? withoutAdvice(message) : message, flags);
}

/** A refusal such as a 409 needs no word on this, unless an earlier try may have got through. */
function fateOf({ mayHaveApplied, status }: DogwatchError): string {
  if (mayHaveApplied) return 'The request may have been applied, so check with "dogwatch status" before you repeat it.';
  return mayHaveApplied === false && status === 503 ? 'The request was not applied.' : '';
}

/** The API's messages name the fields of a request. */
function inFlagTerms(message: string, { group }: CreateFlags | GroupFlags): string {
  return message
    .replace('send "supersede": true', 'pass --supersede')
    .replace('Send "workers"', 'Pass --workers')
    .replace(/^(workers|min|max|cluster):/, '--$1:')
    .replace('expectedWorkers', '--expected-workers')
    .replace(/^externalId:/, '--external-id:')
    .replace(/^Dogwatch-Tenant:/, '--tenant:')
    .replace(/^Dogwatch-Actor:/, '--actor:')
    .replace(/groups\[(\d+)\]\./g, (_, index: string) =>
      Array.isArray(group) ? `--group ${group[Number(index)]?.name}: ` : '--',
    );
}
