// Reads a start program's output for the API, which may run on another host than the program. It changes no file.
import { readFile } from 'node:fs/promises';
import { CoreDenied } from '../core.js';
import { Attempt } from './attempt.js';
import { redactOutput, type Variables } from './messages.js';
import { KEPT_LOGS, readLog, redactedPath } from './output.js';
import { lastPosition } from './queue.js';
import { exists, ifErrorCode } from './records.js';

interface Source {
  clusterDir: string;
  /** The file that each Temporal worker makes sure of as it starts. */
  folderIdFile: string;
  secrets: Variables;
}

export async function logOf(token: string, { clusterDir, folderIdFile, secrets }: Source): Promise<string | null> {
  if ((await lastPosition(clusterDir)) === 0 && !(await exists(folderIdFile))) {
    throw new CoreDenied(
      `The logs are in the Temporal workers' state folder, and this API does not share it: ${folderIdFile} is ` +
        "missing. Mount that folder here too, and name it in the core's stateDir.",
    );
  }
  const attempt = new Attempt(clusterDir, token);
  // The exit is read first, so that the output is never older than it.
  const exit = await attempt.read('exit');
  const path = attempt.path('output.log');
  const copy = await readFile(redactedPath(path), 'utf8').catch(ifErrorCode('ENOENT', null));
  const output = copy ?? (await redactHere(path, secrets));
  if (output) return output;
  if (!exit) return null;
  return output === null
    ? `The output is gone. Dogwatch keeps that of a cluster's last ${KEPT_LOGS} attempts.\n`
    : 'The start program printed nothing.\n';
}

/** A supervisor of 0.1 keeps no redacted copy. */
async function redactHere(path: string, secrets: Variables): Promise<string | null> {
  const output = await readLog(path);
  const unknown = Object.keys(secrets).filter((name) => !secrets[name]);
  if (output && unknown.length > 0) {
    throw new CoreDenied(
      `This API has no value for ${unknown.join(', ')}, so it cannot redact ${path}. Read that file.`,
    );
  }
  return output && redactOutput(output, secrets);
}
