// The start, observe and list programs of the command core's tests. They keep the cluster in facts.json, and log what they do
// in the file "events".
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const input = JSON.parse(readFileSync(0, 'utf8'));
const facts = () => (existsSync('facts.json') ? readFileSync('facts.json', 'utf8') : 'null');
const logEvent = (event) => appendFileSync('events', `${event} ${input.token}\n`);

async function start({ token, kind, groups, parameters: { hold, ignoreSigint, idle, exit = 0 } }) {
  process.on('SIGINT', () => {
    logEvent('interrupt');
    if (!ignoreSigint) process.exit(130);
  });
  writeFileSync(`${token}.json`, JSON.stringify({ input, env: process.env, pid: process.pid, parent: process.ppid }));
  if (!existsSync('identity.json'))
    writeFileSync('identity.json', JSON.stringify({ id: input.id, tenant: input.tenant, name: input.name }));
  logEvent('begin');
  if (kind === 'delete') rmSync('facts.json', { force: true });
  else if (!idle) {
    const sizes = Object.entries(groups).map(([name, size]) => [name, { ready: size, total: size }]);
    writeFileSync(
      'draft',
      JSON.stringify({ ready: true, groups: { ...JSON.parse(facts())?.groups, ...Object.fromEntries(sizes) } }),
    );
    renameSync('draft', 'facts.json');
  }
  // The loop also ends when the test's folder is removed.
  while (hold && existsSync('events') && !existsSync(`${token}.go`)) await sleep(20).then(() => writeSync(1, '.'));
  logEvent('end');
  process.exit(exit);
}

function list({ stateDir }) {
  const items = readdirSync(`${stateDir}/clusters`).flatMap((folder) => {
    process.chdir(`${stateDir}/clusters/${folder}/work`);
    const printed = JSON.parse(facts());
    return printed ? [{ ...JSON.parse(readFileSync('identity.json', 'utf8')), ...printed }] : [];
  });
  console.log(JSON.stringify({ items }));
}

if (process.argv[2] === 'start') await start(input);
else if (process.argv[2] === 'list') list(input);
else console.log(facts());
