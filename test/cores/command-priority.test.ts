// The order in which a command core with more reads than `maxObserves` serves the activities.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import PQueue from 'p-queue';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createActivities } from '../../src/activities/activities.js';
import { coreCaller } from '../../src/activities/core-calls.js';
import { readForRecord } from '../../src/activities/read.js';
import { Metrics } from '../../src/metrics/metrics.js';
import { eventually } from '../support/api.js';
import { openCore, useFolder } from './command-context.js';

const dir = await useFolder();

test("with 60 watches waiting, a retry reads first, and then an order and the read before error, and the sync's last", async () => {
  const script = `
    read -r input; echo "$input" >>"$0/reads"
    until [ -e "$0/go" ]; do sleep 0.05; done
    echo '{"ready": true, "groups": {"web": {"ready": 3, "total": 3}}}'`;
  const core = openCore(dir, { observe: ['sh', '-c', script, dir], maxObserves: 1, observeTimeout: '1m' });
  const cores = new Map([['main', core]]);
  const { watch, look, read } = createActivities({ cores, client: null as any });
  const queued = vi.spyOn(PQueue.prototype, 'add');
  onTestFinished(() => queued.mockRestore());

  const address = (name: string) => ({ id: name, tenant: 'acme', name, core: 'main' });
  const attempt = (name: string): any => ({
    cluster: address(name),
    goal: { kind: 'provision', target: { web: 3 }, token: name },
    progress: { ready: 0, total: 0, wanted: 3, message: null },
    observed: { snapshot: { exists: false, groups: {}, place: 'here' } },
  });
  const running: Promise<unknown>[] = [];
  async function queue(...activities: (() => Promise<unknown>)[]) {
    running.push(...activities.map((activity) => new MockActivityEnvironment().run(activity)));
    await eventually(async () => expect(queued).toHaveBeenCalledTimes(running.length));
  }

  const [limit, pacing] = [60_000, { pollInterval: 5000, window: 60_000, pause: 0 }];
  await queue(...Array.from({ length: 60 }, (_, index) => () => watch(attempt(`watch-${index}`), pacing)));
  await queue(() => readForRecord(coreCaller(cores, new Metrics()), address('sync'), {}));
  await queue(() => read(address('order'), { limit }));
  await queue(() => look(attempt('before-error'), { resync: false, limit }));
  await queue(() => look(attempt('retry'), { resync: true, limit }));
  await writeFile(join(dir, 'go'), '');
  await Promise.all(running);

  const lines = (await readFile(join(dir, 'reads'), 'utf8')).trim().split('\n');
  const order = lines.map((line) => JSON.parse(line).name.replace(/-\d+$/, ''));
  expect(order).toEqual(['watch', 'retry', 'order', 'before-error', ...Array(59).fill('watch'), 'sync']);
});
