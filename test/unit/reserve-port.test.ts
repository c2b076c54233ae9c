import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { reservePort } from '../support/ports.js';

async function listenOn(port: number) {
  const server = createServer().listen(port, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return (server.address() as AddressInfo).port;
}

test('a reserved port can be bound, and lies below the ports that the kernel hands out', async () => {
  const port = await reservePort();
  expect(await listenOn(port)).toBe(port);
  expect(port).toBeLessThan(32_768);
});

test('a reserved port that nothing has bound yet goes to no other caller, in this process or another', async () => {
  const port = await reservePort();
  const next = await reservePort(port);
  const script = `import { reservePort } from './test/support/ports.ts'; console.log(String(await reservePort(${port})));`;
  const { stdout } = await execa(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script]);

  expect(stdout).toMatch(/^\d+$/);
  expect(new Set([port, next, Number(stdout)]).size).toBe(3);
});
