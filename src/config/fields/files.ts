// Reads the files that an operator names. Each has a limit, because a wrong path may name a log, a dump or a device.
import { closeSync, createReadStream, openSync, readSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** The message names the limit, and quotes nothing from the file. */
export class TooLarge extends Error {}

/** The file may be a pipe, so its size is found out by reading. */
export async function readLimited(path: string, maxBytes: number): Promise<Buffer> {
  return limited(await buffer(createReadStream(path, { end: maxBytes })), path, maxBytes);
}

export function readLimitedSync(path: string, maxBytes: number): Buffer {
  const [content, file] = [Buffer.alloc(maxBytes + 1), openSync(path, 'r')];
  try {
    let [length, count] = [0, 0];
    do length += count = readSync(file, content, length, content.length - length, null);
    while (count > 0);
    return limited(content.subarray(0, length), path, maxBytes);
  } finally {
    closeSync(file);
  }
}

export function formatSize(bytes: number): string {
  return bytes < MIB ? `${bytes / KIB} KiB` : `${bytes / MIB} MiB`;
}

function limited(content: Buffer, path: string, maxBytes: number): Buffer {
  if (content.length > maxBytes) throw new TooLarge(`${path} is larger than the limit of ${formatSize(maxBytes)}`);
  return content;
}
