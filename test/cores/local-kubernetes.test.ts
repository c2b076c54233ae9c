import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { accepted, eventually } from '../support/api.js';
import { pathWith } from '../support/programs.js';
import { createStack } from '../support/stack.js';
import { exampleCore, processesIn, useFolder } from './command-context.js';

process.env.PATH = await pathWith('etcd', 'kube-apiserver', 'kubectl');
const dir = await useFolder();

test('kubectl shows 3 nodes, then 8 after a scale, and a delete leaves no process', async ({ onTestFinished }) => {
  const local = await exampleCore('local-kubernetes', dir);
  const stack = await createStack({ config: { pollInterval: '500ms', cores: { local } } });
  onTestFinished(() => stack.close());
  await stack.start();
  const api = stack.http;
  const kubeconfig = join(dir, 'shop.yaml');
  async function nodes() {
    const flags = ['--kubeconfig', kubeconfig, '--cache-dir', join(dir, 'cache'), '--no-headers'];
    const { stdout } = await execa('kubectl', ['get', 'nodes', ...flags], { lines: true });
    return stdout.map((row) => row.split(/\s+/)[1]);
  }

  await api.provision({ name: 'shop', workers: 3 });
  await writeFile(kubeconfig, await api.read('/v1/clusters/shop/kubeconfig'));
  expect(await nodes()).toEqual(Array(3).fill('Ready'));

  await api.until(accepted(await api.scale('shop', { workers: 8 })), 'succeeded');
  expect(await nodes()).toEqual(Array(8).fill('Ready'));

  await api.until(accepted(await api.scale('shop', { workers: 2 })), 'succeeded');
  expect(await nodes()).toHaveLength(2);
  expect((await processesIn(dir)).filter(({ row }) => /\d (etcd|kube-apiserver) /.test(row))).toHaveLength(2);

  await api.until(accepted(await api.delete('shop')), 'succeeded');
  await eventually(async () => expect(await processesIn(dir)).toEqual([]));
});
