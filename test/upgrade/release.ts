// Builds the released version from this repository's history, once, into Dogwatch's cache.
import { join } from 'node:path';
import { execa } from 'execa';
import { cachedFolder } from '../support/cache.js';

const RELEASE = { version: '0.1.0', commit: '08c7c1c' };

const folder = await cachedFolder(`release-${RELEASE.version}`, async (cwd) => {
  console.error(`Building Dogwatch ${RELEASE.version} from commit ${RELEASE.commit}...`);
  await execa('git', ['archive', '--output', join(cwd, 'source.tar'), RELEASE.commit]).catch((cause) => {
    const message = `This clone lacks commit ${RELEASE.commit}. If it is shallow, run "git fetch --unshallow".`;
    throw new Error(message, { cause });
  });
  await execa('tar', ['-xf', 'source.tar'], { cwd });
  await execa('npm', ['ci', '--include=dev', '--ignore-scripts'], { cwd });
  await execa('npm', ['run', 'build'], { cwd });
});

export const released = {
  main: join(folder, 'dist/cli/main.js'),
  client: join(folder, 'dist/client/index.js'),
};
