#!/usr/bin/env node
import { existsSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { access } from './api.mjs';
import { path } from './servers.mjs';

const name = JSON.stringify((await json(process.stdin)).name);

// Empty output means that there is no kubeconfig yet.
if (existsSync(path('certs/apiserver.crt'))) {
  const { server, token, ca } = access();
  console.log(`apiVersion: v1
kind: Config
current-context: ${name}
contexts:
  - name: ${name}
    context: { cluster: ${name}, user: admin }
clusters:
  - name: ${name}
    cluster:
      server: ${server}
      certificate-authority-data: ${ca.toString('base64')}
users:
  - name: admin
    user: { token: "${token}" }`);
}
