#!/usr/bin/env node
// Brings the cluster to what the job wants, from whatever an earlier attempt left.
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, GROUP_LABEL, isReady, nodes } from './api.mjs';
import { expectServers, removeServers, startServers } from './servers.mjs';

async function converge({ kind, groups }) {
  if (kind === 'delete') return removeServers();
  await startServers();
  // There is no timeout here, because Dogwatch enforces the deadlines.
  while (!(await isReady())) {
    await sleep(250);
    expectServers();
  }
  for (const [group, size] of Object.entries(groups)) await resize(group, size);
}

async function resize(group, size) {
  const wanted = Array.from({ length: size }, (_, index) => `${group}-${index}`);
  const present = (await nodes(`${GROUP_LABEL}=${group}`)).map(({ metadata }) => metadata.name);
  for (const name of present.filter((one) => !wanted.includes(one))) await call('DELETE', `/api/v1/nodes/${name}`);
  for (const name of wanted.filter((one) => !present.includes(one))) {
    await call('POST', '/api/v1/nodes', {
      metadata: { name, labels: { [GROUP_LABEL]: group } },
      status: { conditions: [{ type: 'Ready', status: 'True', reason: 'Simulated', message: 'It has no kubelet.' }] },
    });
  }
}

await converge(await json(process.stdin)).catch(({ message }) => {
  console.error(message);
  process.exitCode = 1;
});
