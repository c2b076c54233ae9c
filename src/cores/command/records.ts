// Each record is a file that is written once and never changed. That settles every race between processes, on any
// host, without a lock that could go stale while its holder lives.
import { createHash, randomUUID } from 'node:crypto';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

const MAX_FOLDER_NAME_LENGTH = 200;

/** Returns false if the record already exists. A reader never sees a partly written record. */
export async function writeOnce(path: string, value: unknown): Promise<boolean> {
  if (await exists(path)) return false;
  const draft = `${path}.${randomUUID()}.draft`;
  await makeFolder(dirname(path));
  try {
    await writeFile(draft, JSON.stringify(value), { mode: 0o600, flush: true });
    return await link(draft, path).then(() => true, ifErrorCode('EEXIST', false));
  } finally {
    await rm(draft, { force: true });
  }
}

export async function readRecord<T>(path: string): Promise<T | undefined> {
  return readFile(path, 'utf8').then((text) => JSON.parse(text) as T, ifErrorCode('ENOENT', undefined));
}

export function exists(path: string): Promise<boolean> {
  return readFile(path).then(() => true, ifErrorCode('ENOENT', false));
}

/** Only the owner may read the folder, because provisioners keep credentials in their state. */
export async function makeFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}

/** Returns an error handler that gives `value` for one expected code, and rethrows any other error. */
export function ifErrorCode<T>(code: string, value: T): (error: NodeJS.ErrnoException) => T {
  return (error) => {
    if (error.code !== code) throw error;
    return value;
  };
}

/** Escapes a leading dot too, because a URL-safe id may be "..". */
export function fileName(id: string): string {
  return encodeURIComponent(id).replace(/^\./, '%2E');
}

/**
 * An adopted cluster's id may be too long for a folder's name, or differ from another only in case, which some file
 * systems ignore. Such an id gets a hash, after a "+" that no escaped id contains.
 */
export function clusterFolderName(id: string): string {
  const name = fileName(id);
  if (name.length <= MAX_FOLDER_NAME_LENGTH && id === id.toLowerCase()) return name;
  return `${name.slice(0, 100)}+${createHash('sha256').update(id).digest('hex').slice(0, 32)}`;
}
