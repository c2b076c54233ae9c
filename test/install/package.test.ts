// Dogwatch as a user installs it. Everything happens in a copy, so this checkout's node_modules and dist stay untouched.
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Api, eventually } from '../support/api.js';

const root = await realpath(await mkdtemp(join(tmpdir(), 'dogwatch-install-')));
const clone = join(root, 'clone');
afterAll(() => rm(root, { recursive: true, force: true }));

const shell = execa({
  env: {
    // `npm run` has put this checkout's tools on PATH, where they would hide a missing dependency.
    PATH: process.env.PATH?.split(delimiter)
      .filter((folder) => !folder.endsWith(join('node_modules', '.bin')))
      .join(delimiter),
    npm_config_audit: 'false',
    npm_config_prefer_offline: 'true',
    // If the install left no command, npx must not fetch a stranger's package of that name.
    npm_config_yes: 'false',
  },
});

// Copies the working tree, with its uncommitted changes, into a repository of one commit.
beforeAll(async () => {
  const { stdout } = await execa`git ls-files -z --cached --others --exclude-standard --exclude node_modules`;
  for (const file of stdout.split('\0').filter(existsSync)) await cp(file, join(clone, file));
  const git = shell({ cwd: clone });
  await git`git init`;
  await git`git add --all`;
  await git`git -c user.name=Test -c user.email=test@example.com commit --no-gpg-sign --message Copy`;
});

async function install(name: string, source: string) {
  const folder = join(root, name);
  await mkdir(folder);
  // Without a package.json, npm would install into a project in a parent folder.
  await writeFile(join(folder, 'package.json'), '{}');
  await shell({ cwd: folder })`npm install ${source}`;
  return folder;
}

async function expectCompletePackage(folder: string) {
  const home = join(folder, 'node_modules/dogwatch');
  const files = (await readdir(home, { recursive: true })).filter((file) => !file.startsWith('node_modules'));
  const tracked = await shell({ cwd: clone, lines: true })`git ls-files docs examples`;
  const wanted = ['README.md', 'LICENSE', 'deploy/alerts.yaml', 'deploy/cluster-api-rbac.yaml', ...tracked.stdout];
  expect(wanted.filter((file) => !files.includes(file))).toEqual([]);
  expect(files.filter((file) => /^(test|src|scripts)\b|\.test\.|vitest/.test(file))).toEqual([]);
  expect(existsSync(join(folder, 'node_modules/vitest'))).toBe(false);
  expect(await readFile(join(home, 'dist/workflow-bundle.js'), 'utf8')).toContain('__TEMPORAL__');
}

async function expectToProvision(cwd: string) {
  const dev = shell({ cwd, detached: true, reject: false, all: true })`npx dogwatch dev --port 0 --speed 60`;
  let output = '';
  let ended = false;
  dev.all.on('data', (chunk) => (output += chunk));
  void dev.then(() => (ended = true));
  onTestFinished(async () => {
    if (!ended) process.kill(-dev.pid!, 'SIGINT');
    await dev;
  });
  await eventually(() => ended || expect(output).toContain('curl'), 180_000);
  expect(ended, output).toBe(false);

  const api = new Api(/^API {2}(\S+)/m.exec(output)![1]);
  await api.provision({ name: 'shop', workers: 3 });
  expect(await api.cluster('shop')).toMatchObject({ status: 'running', groups: [{ workers: 3 }] });
}

test('Dogwatch installed from the npm pack tarball provisions a cluster', async () => {
  await shell({ cwd: clone })`npm ci --include=dev --ignore-scripts`;
  const { stdout } = await shell({ cwd: clone, lines: true })`npm pack`;
  const folder = await install('from-tarball', join(clone, stdout.at(-1)!));
  await expectCompletePackage(folder);
  await expectToProvision(folder);
});

test('Dogwatch installed from a git URL provisions a cluster', async () => {
  const folder = await install('from-git', `git+${pathToFileURL(clone)}`);
  await expectCompletePackage(folder);
  await expectToProvision(folder);
});
