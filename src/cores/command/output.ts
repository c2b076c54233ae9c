// A start program writes straight to a file. With a pipe, it would die of SIGPIPE when its supervisor died.
import {
  closeSync,
  createReadStream,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { LIMITS } from '../../rule/limits.js';
import { endOf, RAW_LOG_BYTES } from '../log-text.js';
import { ifErrorCode } from './records.js';

/** How many of a cluster's attempts keep their log. */
export const KEPT_LOGS = 10;

const MAX_LOG_BYTES = 1024 * 1024;
/** More than the API shows, so that a trim takes nothing from its readers. */
const KEPT_BYTES = LIMITS.logBytes + 64 * 1024;

/**
 * Empties a log that has grown too long, and keeps its end in a second file. This is synchronous, so that no line is
 * lost between the read and the truncation.
 */
export function trimLog(path: string): void {
  const log = openSync(path, 'r+');
  try {
    const kept = Buffer.allocUnsafe(KEPT_BYTES);
    const { size } = fstatSync(log);
    if (size <= MAX_LOG_BYTES) return;
    const length = readSync(log, kept, 0, KEPT_BYTES, size - KEPT_BYTES);
    ftruncateSync(log);
    const end = kept.subarray(0, length);
    // Keep whole lines only, because half of a secret would not be recognized and redacted.
    writeFileSync(`${path}.1`, end.subarray(end.indexOf('\n') + 1), { mode: 0o600 });
  } finally {
    closeSync(log);
  }
}

/** Null if there is no log. Only its end is read, because a log can grow far between two trims. */
export async function readLog(path: string): Promise<string | null> {
  const earlier = await readEnd(`${path}.1`);
  const latest = await readEnd(path);
  return latest && endOf(Buffer.concat([earlier ?? Buffer.alloc(0), latest]), RAW_LOG_BYTES);
}

/** Reads one byte more than `endOf` keeps, so that it knows of the cut. */
async function readEnd(path: string): Promise<Buffer | null> {
  const read = async (): Promise<Buffer> => {
    const { size } = await stat(path);
    return buffer(createReadStream(path, { start: Math.max(0, size - RAW_LOG_BYTES - 1), end: size }));
  };
  return read().catch(ifErrorCode('ENOENT', null));
}

export function redactedPath(path: string): string {
  return `${path}.redacted`;
}

export function removeLog(path: string): void {
  for (const part of [`${path}.1`, path, redactedPath(path)]) rmSync(part, { force: true });
}
