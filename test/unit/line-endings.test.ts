import { existsSync } from 'node:fs';
import { cp, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';

test("a clone with Git for Windows's line endings has LF in its scripts, and its binary files intact", async () => {
  const root = await mkdtemp(join(tmpdir(), 'dogwatch-clone-'));
  onTestFinished(() => rm(root, { recursive: true, force: true }));
  const { stdout } = await execa`git ls-files -z .gitattributes .ci Dockerfile deploy examples *.png *.br`;
  const files = stdout.split('\0').filter((file) => existsSync(file) && file !== 'deploy/chart/files/alerts.yaml');
  expect(files).toEqual(expect.arrayContaining(['deploy/create-schema.sh', 'docs/console.png']));
  for (const file of files) await cp(file, join(root, 'origin', file));

  const settings = ['core.autocrlf=true', 'user.name=Test', 'user.email=test@example.com'].flatMap((one) => [
    '-c',
    one,
  ]);
  const git = execa({ cwd: join(root, 'origin') });
  await git`git init`;
  await git`git ${settings} add --all`;
  await git`git ${settings} commit --no-gpg-sign --message Copy`;
  await git`git ${settings} clone . ../clone`;

  for (const file of files) {
    const cloned = await readFile(join(root, 'clone', file));
    expect(cloned.equals(await readFile(file)), file).toBe(true);
    if (!/\.(png|br)$/.test(file)) expect(cloned.includes('\r'), file).toBe(false);
  }
});
