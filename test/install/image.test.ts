// The Dockerfile's steps, with a folder for each stage in place of a Docker engine. This machine's Node stands in for
// the base image, and the step that installs Debian's packages is left out.
import { cp, mkdir, mkdtemp, readdir, readFile, realpath, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join, posix } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { Api, eventually } from '../support/api.js';
import { ManagedProcess } from '../support/managed-process.js';
import { reservePort } from '../support/ports.js';
import { createDevTemporal } from '../support/temporal-server.js';

const root = await realpath(await mkdtemp(join(tmpdir(), 'dogwatch-image-')));
afterAll(() => rm(root, { recursive: true, force: true }));

const BUILD_ENV = {
  // `npm run` has put this checkout's tools on PATH, where they would hide a missing dependency.
  PATH: process.env
    .PATH!.split(delimiter)
    .filter((folder) => !folder.endsWith(join('node_modules', '.bin')))
    .join(delimiter),
  npm_config_audit: 'false',
  npm_config_prefer_offline: 'true',
};

async function linesOf(file: string) {
  const lines = (await readFile(file, 'utf8')).replaceAll('\\\n', '').split('\n');
  return lines.filter((line) => line && !line.startsWith('#'));
}

/** The entries of this folder that Docker would send to the engine. */
async function buildContext() {
  const [first, ...rest] = await linesOf('.dockerignore');
  // This is the only form that is read here.
  expect(first).toBe('*');
  for (const line of rest) expect(line).toMatch(/^![\w.-]+$/);
  return rest.map((line) => line.slice(1));
}

async function buildImage() {
  const context = await buildContext();
  const newStage = (name: string) => ({ dir: join(root, name), workdir: '/', env: {}, user: '', entrypoint: [''] });
  let stage = newStage('');
  const inStage = (path: string) => join(stage.dir, posix.resolve(stage.workdir, path));

  const steps: Record<string, (text: string) => unknown> = {
    FROM: (text) => (stage = newStage(/ AS (\w+)$/.exec(text)?.[1] ?? 'image')),
    WORKDIR: (path) => mkdir(inStage((stage.workdir = path)), { recursive: true }),
    ENV: (text) => Object.assign(stage.env, Object.fromEntries([text.split('=')])),
    USER: (text) => (stage.user = text),
    ENTRYPOINT: (text) => (stage.entrypoint = JSON.parse(text)),
    CMD: (text) => JSON.parse(text),
    RUN: (text) =>
      text.startsWith('apt-get ') ||
      execa('sh', ['-c', text], { cwd: inStage('.'), env: { ...BUILD_ENV, ...stage.env } }),
    async COPY(text) {
      const [, from, paths] = /^(?:--from=(\w+) )?(.*)/.exec(text)!;
      const sources = paths.split(' ');
      const target = sources.pop()!;
      for (const source of sources) {
        const to = inStage(target.endsWith('/') ? target + basename(source) : target);
        await mkdir(dirname(to), { recursive: true });
        if (!from) expect(context).toContain(source);
        await (from ? rename(join(root, from, source), to) : cp(source, to, { recursive: true }));
      }
    },
  };
  for (const line of await linesOf('Dockerfile')) {
    const [, instruction, text] = /^(\w+) (.*)/.exec(line)!;
    expect(Object.keys(steps)).toContain(instruction);
    await steps[instruction](text);
  }
  // Nothing in the image may need an earlier stage.
  for (const name of await readdir(root)) if (name !== 'image') await rm(join(root, name), { recursive: true });
  return stage;
}

test("the Dockerfile's steps give an image whose entrypoint serves the console and provisions a cluster", async () => {
  const image = await buildImage();
  // A kubelet refuses runAsNonRoot for a user that is given by name.
  expect(image.user).toMatch(/^[1-9]\d*(:\d+)?$/);
  expect(await readdir(join(image.dir, 'app/node_modules'))).not.toContain('vitest');

  const { address, server } = await createDevTemporal([]);
  const port = await reservePort();
  const entrypoint = image.entrypoint.map((arg) => (arg.startsWith('/') ? join(image.dir, arg) : arg));
  const inWorkdir = ['sh', '-c', 'cd "$0" && exec "$@"', join(image.dir, image.workdir)];
  const containers = [['worker'], ['api', '--port', String(port)]].map(
    (args) =>
      new ManagedProcess([...inWorkdir, ...entrypoint, ...args, '--speed', '600'], {
        ...image.env,
        TEMPORAL_ADDRESS: address,
      }),
  );
  onTestFinished(async () => void (await Promise.all([server, ...containers].map((one) => one.kill()))));
  for (const one of [server, ...containers]) one.start();

  const url = `http://127.0.0.1:${port}`;
  await eventually(async () => {
    const ready = await fetch(`${url}/readyz`).catch(() => undefined);
    expect(ready?.status, containers.map(({ output }) => output).join('\n')).toBe(200);
  }, 180_000);
  expect(await (await fetch(url)).text()).toContain('<title>');
  await new Api(url).provision({ name: 'shop', workers: 3 });
  for (const container of containers) expect((await container.stop())?.exitCode, container.output).toBe(0);
});
