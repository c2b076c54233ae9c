// Runs the product, and saves a workflow's history as it stands. It depends on no workflow's internals.
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import express from 'express';
import { expect, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/config.js';
import { KINDS } from '../../src/rule/kinds.js';
import { PHASES } from '../../src/rule/status.js';
import { Api, eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { RESTING, SPEED } from '../support/scripted-stack.js';
import { createStack } from '../support/stack.js';
import { type Fixture, scrubbed } from './fixtures.js';

export async function startRecorder() {
  const core = await startScriptedCore();
  onTestFinished(core.close);
  // Every core of the config reaches this one, and only the stories about discovery want their clusters listed.
  core.lists.createdToo = false;

  /** The clusters whose webhooks are refused. */
  const refused = new Set<string>();
  const receiver = express()
    .post('/', express.json(), ({ body }, reply) =>
      reply.sendStatus(refused.has(body.data.operation.cluster) ? 503 : 204),
    )
    .listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  onTestFinished(() => receiver.close().closeAllConnections());

  // On the core "scale-pending", a scale goes straight to pending and stays. On "main", no deadline ever passes.
  const http = { type: 'http', url: core.url, features: ['groups', 'upgrade'] };
  const resting = KINDS.flatMap((kind) =>
    PHASES.map((phase) => [`${kind}-${phase}`, { ...http, timeouts: { [kind]: RESTING[phase] } }]),
  );
  const config = {
    speed: SPEED,
    pollInterval: '5m',
    timeouts: Object.fromEntries(KINDS.map((kind) => [kind, RESTING.main])),
    cores: {
      main: http,
      concurrent: { ...http, features: ['concurrent-groups'] },
      fleet: { ...http, features: [...http.features, 'list'], discover: true, timeouts: { scale: RESTING.error } },
      ...Object.fromEntries(resting),
      tool: { type: 'command', start: ['true'], observe: ['true'] },
    },
  };
  const stack = await createStack({ config, env: { HOOK_SECRET: btoa('a secret for the recording') } });
  onTestFinished(stack.close);

  // An operation takes its settings from the API that opened it, so a second API gives it the options.
  const webhooks = [{ url: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`, secretEnv: 'HOOK_SECRET' }];
  const withOptions = ['--config', join(stack.dir, 'options.yaml')];
  await writeFile(withOptions[1], stringify({ ...config, autoResync: true, stableFor: '10m', webhooks }));
  const port = await reservePort();
  const optionsApi = new Api(`http://127.0.0.1:${port}`);
  await stack.startTemporal();
  for (const part of [
    stack.api,
    stack.dogwatch('api', '--port', String(port), ...withOptions),
    stack.dogwatch('worker', ...withOptions),
  ]) {
    part.start();
  }
  for (const api of [stack.http, optionsApi]) await stack.await(() => api.read('/readyz'));

  const { workflow } = stack.client;
  const fixtures: Fixture[] = [];

  /** Waits until the history has come to rest, and meets the caller's condition. */
  async function keep(name: string, workflowId: string, { runId, once = () => true }: KeepOptions = {}) {
    const history = await eventually(async () => {
      const now = scrubbed(await workflow.getHandle(workflowId, runId).fetchHistory());
      const types = now.events.map(({ eventType }) => eventType.replace('EVENT_TYPE_', ''));
      const lastTask = types.findLast((type) => type.startsWith('WORKFLOW_TASK_'));
      expect(lastTask === 'WORKFLOW_TASK_COMPLETED' && once(types), `${name}: ${types.slice(-8)}`).toBe(true);
      return now;
    });
    fixtures.push({ name, workflowId, history });
  }

  /** The id of a workflow of this type that has `part` in its id. */
  function find(type: string, part = '') {
    return eventually(async () => {
      for await (const { workflowId } of workflow.list({ query: `WorkflowType = '${type}'` })) {
        if (workflowId.includes(part)) return workflowId;
      }
      throw new Error(`There is no ${type} workflow.`);
    });
  }

  const { policy } = await loadConfig(stack.configFile);
  const api = new Api(stack.http.url, { 'dogwatch-actor': 'user-1' });
  return { policy, api, optionsApi, core, refused, workflow, fixtures, keep, find };
}

interface KeepOptions {
  runId?: string;
  once?: (eventTypes: string[]) => boolean;
}

export type Recorder = Awaited<ReturnType<typeof startRecorder>>;
