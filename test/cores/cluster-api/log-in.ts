// Asks the API server who a kubeconfig's user is, through Dogwatch's connection and through kubectl.
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer, request } from 'node:https';
import type { AddressInfo, Server } from 'node:net';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../../src/cores/kubernetes/connection.js';
import { findProgram } from '../../support/programs.js';
import { call, type CapiContext } from './context.js';

/** `cluster` changes the entry of the test's server. `more` replaces whole keys of the file. */
export async function writeKubeconfig({ server, environment }: CapiContext, { cluster = {}, user = {}, more = {} }) {
  const kubeconfig = join(server.dir, `${environment.namespace}-log-in.yaml`);
  const file = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server: server.url, 'certificate-authority': 'apiserver.crt', ...cluster } }],
    users: [{ name: 'test', user }],
    ...more,
  };
  await writeFile(kubeconfig, stringify(file));
  return kubeconfig;
}

/** Returns a function that asks on one connection. That function gives the user, or else the HTTP status. */
export function dogwatchUser(kubeconfig: string) {
  const { send } = connect({ kubeconfig }, 60_000);
  return async () => {
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    const { status, text } = await send({ method: 'POST', path, body: {}, ...call() });
    return status === 201 ? JSON.parse(text).status.userInfo : status;
  };
}

export async function kubectlUser(kubeconfig: string) {
  const args = ['--kubeconfig', kubeconfig, '--cache-dir', `${kubeconfig}.cache`, 'auth', 'whoami', '--output=json'];
  return JSON.parse((await execa(await findProgram('kubectl'), args, { stdin: 'ignore' })).stdout).status.userInfo;
}

/** Listens until the test ends, and returns the port. */
export async function serve(listener: Server) {
  listener.on('connection', (socket) => onEnd.push(() => socket.destroy()));
  const onEnd: (() => unknown)[] = [() => listener.close()];
  onTestFinished(() => onEnd.forEach((close) => close()));
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  return (listener.address() as AddressInfo).port;
}

/** A gateway that logs in a client who shows any certificate. It returns its URL, and a certificate with its key. */
export async function startCertificateGateway({ server, environment }: CapiContext) {
  const [cert, key] = await Promise.all([readFile(server.cert, 'utf8'), readFile(server.key, 'utf8')]);
  const authorization = `Bearer ${await environment.token()}`;
  const gateway = createServer({ cert, key, requestCert: true, rejectUnauthorized: false }, (incoming, response) => {
    if (!(incoming.socket as TLSSocket).getPeerCertificate().raw) return void response.writeHead(401).end();
    const options = { method: incoming.method, headers: { ...incoming.headers, authorization }, ca: cert };
    const outgoing = request(server.url + incoming.url, options, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  });
  return { url: `https://127.0.0.1:${await serve(gateway)}`, cert, key };
}
