// Builds Go programs into Dogwatch's cache, at the versions that a module's go.mod pins.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import which from 'which';
import { cachedFolder } from './cache.js';

interface Build {
  /** Names the folder in the cache. */
  name: string;
  title: string;
  /** The folder with go.mod and go.sum. */
  module: URL;
  flags: string[];
  /** Each program's package, below `root`. */
  programs: Record<string, string>;
  root: string;
}

/** Returns the folder that holds the programs. They are built again only when the pins or the flags change. */
export async function goBuild({ name, title, module, flags, programs, root }: Build): Promise<string> {
  const cwd = fileURLToPath(module);
  const pins = await Promise.all(['go.mod', 'go.sum'].map((file) => readFile(join(cwd, file), 'utf8')));
  const allFlags = [...flags, '-ldflags=-s -w', '-buildvcs=false'];
  const hash = createHash('sha256').update(JSON.stringify([pins, allFlags, programs]));
  return cachedFolder(`${name}-${hash.digest('hex').slice(0, 12)}`, async (draft) => {
    if (!(await which('go', { nothrow: true }))) {
      throw new Error(`To build ${title}, "go" must be on PATH: https://go.dev/doc/install`);
    }
    console.error(`Building ${title} with Go. This takes some minutes, once...`);
    for (const [program, folder] of Object.entries(programs)) {
      const args = ['build', ...allFlags, '-o', join(draft, program), `${root}/${folder}`];
      await execa('go', args, { cwd, env: { CGO_ENABLED: '0', GOWORK: 'off' } });
    }
  });
}
