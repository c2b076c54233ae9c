import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { accepted, Api, eventually } from '../support/api.js';
import { dogwatch, scratchFolder, startDev } from '../support/dev-process.js';

const get = async (url: string): Promise<any> => (await fetch(url)).json();
const temporalPid = async (dataDir: string) => Number(await readFile(join(dataDir, 'temporal.pid'), 'utf8'));

async function processesOf(dataDir: string) {
  const { stdout } = await execa('ps', ['-A', '-ww', '-o', 'args=']);
  return stdout.split('\n').filter((line) => line.includes(dataDir));
}

/** Starts a provision that never ends by itself, and resolves with the operation's path. */
async function provisionHung(api: string) {
  const order = { name: 'hung', workers: 1, parameters: { sandbox: { provision: 'hang' } } };
  return `/v1/operations/${accepted(await new Api(api).create(order)).id}`;
}

describe('dogwatch dev', () => {
  test('the banner lists what is running, Ctrl-C leaves nothing behind, and the next start carries on', async () => {
    const dataDir = await scratchFolder();
    const first = await startDev(dataDir, ['--speed', '600']);

    expect(first.stdout).toMatch(/^Sandbox .*simulates/m);
    expect((await fetch(first.ui)).status).toBe(200);
    expect((await fetch(`${first.sandbox}/healthz`)).status).toBe(200);
    expect(existsSync(join(dataDir, 'temporal.db-wal'))).toBe(true);
    const connection = await Connection.connect({ address: first.temporal });
    const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
    await connection.close();
    expect(Number(config?.workflowExecutionRetentionTtl?.seconds)).toBe(30 * 24 * 3600);

    const curl = await execa('sh', ['-c', /curl .*/.exec(first.stdout)![0]], { env: { no_proxy: '127.0.0.1' } });
    expect(JSON.parse(curl.stdout)).toMatchObject({ cluster: 'shop', kind: 'provision' });
    await eventually(async () => expect((await get(`${first.api}/v1/clusters/shop`)).status).toBe('running'));
    const hung = await provisionHung(first.api);
    const { deadlines } = await get(first.api + hung);

    first.signal('SIGINT');
    expect(await first.exit).toMatchObject({ exitCode: 0, stderr: '' });
    expect(await processesOf(dataDir)).toEqual([]);

    const second = await startDev(dataDir, ['--speed', '600']);
    expect((await get(`${second.api}/v1/clusters/shop`)).status).toBe('running');
    await eventually(async () => expect(await get(second.api + hung)).toMatchObject({ status: 'error', deadlines }));

    second.signal('SIGHUP');
    expect((await second.exit).exitCode).toBe(0);
    expect(await processesOf(dataDir)).toEqual([]);
  });

  test('after kill -9 the next start kills the old Temporal and carries on', async () => {
    const dataDir = await scratchFolder();
    const first = await startDev(dataDir);
    const hung = await provisionHung(first.api);
    const orphan = await temporalPid(dataDir);
    first.signal('SIGKILL');
    await first.exit;
    expect(await processesOf(dataDir)).toHaveLength(1);

    const second = await startDev(dataDir);
    expect(await temporalPid(dataDir)).not.toBe(orphan);
    expect(await get(second.api + hung)).toMatchObject({ status: 'provisioning', attempt: 1 });

    second.signal('SIGTERM');
    expect((await second.exit).exitCode).toBe(0);
    expect(await processesOf(dataDir)).toEqual([]);
  });

  test('an instance keeps its data folder lock through a long pause, and a second instance there is refused', async () => {
    const dataDir = await scratchFolder();
    const first = await startDev(dataDir);
    first.signal('SIGSTOP');
    await sleep(5000);
    first.signal('SIGCONT');

    const { exitCode, stderr } = await dogwatch(['dev', '--port', '0', '--data-dir', dataDir]).exit;
    expect(stderr).toBe(`error: Another dogwatch dev is using ${dataDir}. Stop it, or choose another --data-dir.`);
    expect(exitCode).toBe(1);
    expect((await fetch(`${first.api}/readyz`)).status).toBe(200);
  });

  test('two instances that start at once get different ports, and one whose Temporal dies reports that', async () => {
    const folders = [await scratchFolder(), await scratchFolder()];
    const [one, other] = await Promise.all(folders.map((folder) => startDev(folder)));
    for (const part of ['temporal', 'ui', 'sandbox'] as const) expect(one[part]).not.toBe(other[part]);

    process.kill(await temporalPid(folders[0]), 'SIGKILL');
    const { exitCode, stderr } = await one.exit;
    expect(stderr).toMatch(/^error: Temporal stopped unexpectedly \(SIGKILL\).*temporal\.log\.$/m);
    expect(exitCode).toBe(1);
    expect((await fetch(`${other.api}/readyz`)).status).toBe(200);
  });

  test('a Temporal that exits at its start, as it does when a port was taken, gets three tries', async () => {
    const dataDir = await scratchFolder();
    const program = join(dataDir, 'temporal');
    await writeFile(program, '#!/bin/sh\necho "$@" >> "$0.starts"\nexit 1\n', { mode: 0o755 });

    const dev = dogwatch(['dev', '--port', '0', '--data-dir', dataDir], { DOGWATCH_TEMPORAL: program });
    const { exitCode, stderr } = await dev.exit;
    expect(stderr).toBe(`error: Temporal did not start. Its output is in ${join(dataDir, 'temporal.log')}.`);
    expect(exitCode).toBe(1);
    const ports = (await readFile(`${program}.starts`, 'utf8')).match(/ --port=\d+/g);
    expect(new Set(ports).size).toBe(3);
  });

  test('an unrelated process in the pid file is not killed, and Ctrl-C during the start leaves nothing behind', async () => {
    const dataDir = await scratchFolder();
    const unrelated = execa('sleep', ['120'], { reject: false });
    onTestFinished(() => void unrelated.kill());
    await writeFile(join(dataDir, 'temporal.pid'), String(unrelated.pid));

    const dev = dogwatch(['dev', '--port', '0', '--data-dir', dataDir]);
    await eventually(async () => expect(await temporalPid(dataDir)).not.toBe(unrelated.pid));
    dev.signal('SIGINT');
    expect((await dev.exit).exitCode).toBe(0);
    expect(await processesOf(dataDir)).toEqual([]);
    expect([unrelated.exitCode, unrelated.signalCode]).toEqual([null, null]);
  });
});

describe('a start that cannot work ends with one line', () => {
  async function refusal(args: string[], env?: Record<string, string>) {
    const { exitCode, stdout, stderr } = await dogwatch(args, env).exit;
    expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: '' });
    expect(stderr).toMatch(/^error: [^\n]+$/);
    return stderr;
  }

  test.each(['dev', 'api', 'sandbox'])(
    '%s refuses a port that is in use before it creates anything',
    async (command) => {
      const holder = createServer().listen(0, '127.0.0.1');
      onTestFinished(() => void holder.close());
      await once(holder, 'listening');
      const port = String((holder.address() as AddressInfo).port);
      const dataDir = join(await scratchFolder(), 'data');

      expect(await refusal([command, '--port', port, '--data-dir', dataDir])).toContain(
        `${port} on 127.0.0.1 is in use`,
      );
      expect(existsSync(dataDir)).toBe(false);
    },
  );

  test.each(['dev', 'api', 'worker'])('%s names the bad key of a config', async (command) => {
    const config = join(await scratchFolder(), 'config.yaml');
    await writeFile(config, 'timeouts: { provision: { slowing: 20 } }');
    expect(await refusal([command, '--config', config])).toContain('timeouts.provision.slowing');
  });

  test.each([['--port=http'], ['--port=70000'], ['--speed=0'], ['--data-dir='], ['--sped']])(
    'the bad flag %s is named',
    async (flag) => expect(await refusal(['dev', flag])).toContain(flag.split('=')[0]),
  );

  test('a data folder that is a file is named', async () => {
    expect(await refusal(['sandbox', '--port=0', '--data-dir=package.json'])).toContain('Cannot use package.json');
  });

  test('an unknown log level is named', async () => {
    expect(await refusal(['dev'], { DOGWATCH_LOG_LEVEL: 'loud' })).toContain('DOGWATCH_LOG_LEVEL is "loud"');
  });
});

test('--version prints the version of the package', async () => {
  const { version } = JSON.parse(await readFile('package.json', 'utf8'));
  expect((await dogwatch(['--version']).exit).stdout).toBe(version);
});
