// The queue of a cluster's attempts. Each attempt takes the next position, and waits until all earlier attempts are
// over. A position is a file in the folder "turns".
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Attempt } from './attempt.js';
import { ifErrorCode, readRecord, writeOnce } from './records.js';

/** Returns 0 if no attempt was ever queued. */
export async function lastPosition(clusterDir: string): Promise<number> {
  const names = await readdir(join(clusterDir, 'turns')).catch(ifErrorCode<string[]>('ENOENT', []));
  return names.reduce((last, name) => Math.max(last, Number(name) || 0), 0);
}

export async function enqueue(clusterDir: string, token: string): Promise<number> {
  let position = (await lastPosition(clusterDir)) + 1;
  while (!(await writeOnce(join(clusterDir, 'turns', String(position)), token))) position++;
  return position;
}

export async function attemptAt(clusterDir: string, position: number): Promise<Attempt | undefined> {
  const token = await readRecord<string>(join(clusterDir, 'turns', String(position)));
  return token === undefined ? undefined : new Attempt(clusterDir, token);
}

export async function isQueued(clusterDir: string, token: string): Promise<boolean> {
  for (let position = await lastPosition(clusterDir); position > 0; position--) {
    if ((await attemptAt(clusterDir, position))?.token === token) return true;
  }
  return false;
}

/** The attempts that this position waits for, oldest first. */
export async function attemptsAhead(clusterDir: string, position: number): Promise<Attempt[]> {
  const live: Attempt[] = [];
  for (let earlier = position - 1; earlier > 0; earlier--) {
    const attempt = await attemptAt(clusterDir, earlier);
    if (!attempt) throw new Error(`The queue file turns/${earlier} is missing from ${clusterDir}.`);
    if ((await attempt.status()).state !== 'over') live.unshift(attempt);
    if (await attempt.has('program')) break;
  }
  return live;
}
