// One cluster's etcd and kube-apiserver. Their files are in "server", in the cluster's work folder.
import { execFileSync, spawn } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const path = (name = '') => resolve('server', name);

/** A server is identified by this argument, and not by a stored process id, which may since have been reused. */
const MARKS = { 'kube-apiserver': `--cert-dir=${path('certs')}`, etcd: `--data-dir=${path('etcd')}` };

export function running(program) {
  const rows = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { encoding: 'utf8', maxBuffer: Infinity });
  return rows
    .split('\n')
    .filter((row) => row.includes(`${program} ${MARKS[program]} `))
    .map((row) => parseInt(row));
}

/** Throws if either server has exited. The error includes the end of that server's log. */
export function expectServers() {
  for (const program of ['etcd', 'kube-apiserver']) {
    if (running(program).length > 0) continue;
    throw new Error(`${program} has ended: ${readFileSync(path(`${program}.log`), 'utf8').slice(-1000)}`);
  }
}

/** Does nothing if both servers run. Otherwise it restarts both, and keeps etcd's data. */
export async function startServers() {
  if (Object.keys(MARKS).every((program) => running(program).length > 0)) return;
  await killServers();
  mkdirSync(path(), { recursive: true, mode: 0o700 });
  const [client, peer, port] = await freePorts(3);
  const token = randomBytes(32).toString('hex');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(path('accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(path('tokens.csv'), `${token},admin,admin,system:masters\n`);
  writeFileSync(path('access.draft'), JSON.stringify({ server: `https://127.0.0.1:${port}`, token }));
  renameSync(path('access.draft'), path('access.json'));

  await daemon('etcd', {
    'listen-client-urls': `http://127.0.0.1:${client}`,
    'advertise-client-urls': `http://127.0.0.1:${client}`,
    'listen-peer-urls': `http://127.0.0.1:${peer}`,
    'initial-advertise-peer-urls': `http://127.0.0.1:${peer}`,
    'initial-cluster': `default=http://127.0.0.1:${peer}`,
  });
  await daemon('kube-apiserver', {
    'etcd-servers': `http://127.0.0.1:${client}`,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '10.96.0.0/24',
    'authorization-mode': 'RBAC',
    'token-auth-file': path('tokens.csv'),
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': path('accounts.key'),
    'service-account-signing-key-file': path('accounts.key'),
  });
}

export async function removeServers() {
  await killServers();
  rmSync(path(), { recursive: true, force: true });
}

async function killServers() {
  for (const program of Object.keys(MARKS)) {
    for (const pid of running(program)) process.kill(pid, 'SIGKILL');
    while (running(program).length > 0) await sleep(50);
  }
}

/** The server gets its own session and its own log, so that it belongs to the cluster and outlives the attempt. */
async function daemon(program, flags) {
  const log = openSync(path(`${program}.log`), 'w');
  const args = [MARKS[program], ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)];
  const child = spawn(program, args, { detached: true, stdio: ['ignore', log, log] });
  await once(child, 'spawn').catch(({ code }) => {
    throw new Error(`Cannot run ${program} (${code}). It must be on Dogwatch's PATH.`);
  });
  child.unref();
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
