// The start and observe programs of a command core whose clusters live at the scripted core, so that one script drives
// both kinds of core. The start program runs until its work is done, and so outlives an upgrade.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const [role, url] = process.argv.slice(2);
const job = JSON.parse(readFileSync(0, 'utf8'));
const cluster = `${url}/clusters/${job.id}`;

async function observe() {
  const response = await fetch(cluster);
  return response.status === 404 ? null : response.json();
}

function isDone(facts) {
  if (job.kind === 'delete') return facts === null;
  const { ready, total } = facts?.groups.default ?? {};
  return facts?.ready && ready === job.groups.default && total === ready;
}

async function start() {
  const attempt = `${cluster}/attempts/${job.token}`;
  process.on('SIGINT', () => fetch(attempt, { method: 'DELETE' }).finally(() => process.exit(130)));
  await fetch(attempt, { method: 'PUT', headers: { 'content-type': 'application/json' }, body: JSON.stringify(job) });
  for (let facts = await observe(); !isDone(facts); facts = await sleep(500).then(observe)) {
    if (facts?.failure?.token === job.token) process.exit(1);
  }
}

if (role === 'start') await start();
else console.log(JSON.stringify(await observe(), (key, value) => (key === 'failure' ? undefined : value)));
