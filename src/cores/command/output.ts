// A start program writes straight to a file. With a pipe, it would die of SIGPIPE when its supervisor died.
import { closeSync, fstatSync, ftruncateSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { ifErrorCode } from './records.js';

const MAX_LOG_BYTES = 1024 * 1024;
const KEPT_BYTES = 64 * 1024;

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

export async function readLog(path: string): Promise<string> {
  trimLog(path);
  const parts = [`${path}.1`, path].map((part) => readFile(part, 'utf8').catch(ifErrorCode('ENOENT', '')));
  return (await Promise.all(parts)).join('');
}

export function removeLog(path: string): void {
  for (const part of [`${path}.1`, path]) rmSync(part, { force: true });
}
