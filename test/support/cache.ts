import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import envPaths from 'env-paths';

/** A folder in Dogwatch's cache. It is filled aside and then renamed, so an interrupted fill leaves nothing behind. */
export async function cachedFolder(name: string, fill: (draft: string) => Promise<void>): Promise<string> {
  const { cache } = envPaths('dogwatch', { suffix: '' });
  const folder = join(cache, name);
  if (existsSync(folder)) return folder;
  await mkdir(cache, { recursive: true });
  const draft = await mkdtemp(`${folder}-`);
  try {
    await fill(draft);
    await rename(draft, folder);
  } catch (error) {
    // Another process may have filled it meanwhile.
    if (!existsSync(folder)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}
