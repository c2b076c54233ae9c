// Runs four scenarios on a temporary Dogwatch, which is deleted afterwards.
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import delay from 'delay';
import { execa } from 'execa';
import { phaseRows, retryMessage } from '../../client/display/format.js';
import { Dogwatch, type Operation } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { withProgressView } from '../remote/outcome.js';
import type { ProgressView } from '../remote/progress-view.js';

const SPEED = 120;
const MAIN = fileURLToPath(new URL('../main.js', import.meta.url));

export async function demo(): Promise<void> {
  const dataDir = await mkdtemp(join(tmpdir(), 'dogwatch-demo-'));
  console.log(`Starting Dogwatch at ${SPEED} times real speed, with simulated clusters...`);
  const args = [MAIN, 'dev', '--port', '0', '--speed', String(SPEED), '--data-dir', dataDir];
  const dev = execa(process.execPath, args, { stderr: 'inherit', reject: false, forceKillAfterDelay: 30_000 });
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  void dev.then(() => stop.abort());
  try {
    await withProgressView({}, (view) => Promise.race([runScenarios(dev.stdout, view), once(stop.signal, 'abort')]));
    if (stop.signal.aborted) throw new StartError('The demo was stopped.');
    console.log('\nAll four succeeded, and nothing was built twice. To try it yourself, run `dogwatch dev`.');
  } finally {
    dev.kill();
    await dev;
    await rm(dataDir, { recursive: true, force: true });
  }
}

async function runScenarios(output: Readable, view: ProgressView): Promise<void> {
  const { url, sandboxUrl } = await addressesIn(output);
  console.log(`Each bar shows the three phases before error. The console: ${url}\n`);
  const api = new Dogwatch({ url });
  const provision = (name: string, sandbox: object): Promise<Operation> =>
    api.create({ name, workers: 3, parameters: { sandbox } });
  const follow = (operation: Operation, note: string): Promise<Operation> => {
    view.note(operation, note);
    return view.follow(api, operation);
  };

  async function retryWhenStalled(operation: Operation, note: string): Promise<Operation> {
    const stalled = await follow(operation, note);
    view.note(stalled, 'Time has run out. Pressing Retry...');
    await delay(2000);
    const { outcome, operation: retried } = await api.retryAndWait(stalled);
    return follow(retried, retryMessage(outcome, retried) ?? outcome);
  }

  async function scaleUp(operation: Operation): Promise<Operation> {
    await follow(operation, 'This cluster will scale from 3 to 13 nodes.');
    const deadlines = phaseRows('scale', await api.deadlines({ add: 10 })).map(({ at }) => at);
    return follow(
      await api.scale(operation.cluster, { workers: 13 }),
      `Adding 10 nodes moves the deadlines to ${deadlines.join(', ')}.`,
    );
  }

  async function resizeAtTheCore(operation: Operation): Promise<Operation> {
    const done = await follow(operation, 'This cluster comes up in time.');
    view.note(done, "Someone resizes this cluster to 8 nodes, behind Dogwatch's back...");
    await fetch(`${sandboxUrl}/clusters/${done.cluster}/resize?workers=8`, { method: 'POST' });
    await delay(2000);
    const ready = (await api.refresh(done.cluster)).groups[0]?.ready;
    if (ready !== 8) throw new StartError(`${done.cluster} was resized to 8 nodes, but a refresh showed ${ready}.`);
    view.note(done, "Resized behind Dogwatch's back. A refresh read the core, and the cluster now shows 8 nodes.");
    return done;
  }

  const [smooth, hung, lostSync, large] = await Promise.all([
    provision('smooth', {}),
    provision('hung', { provision: 'hang' }),
    provision('lost-sync', { provision: 'lost-sync' }),
    provision('large', { scale: 'slow' }),
  ]);
  const results = await Promise.all([
    resizeAtTheCore(smooth),
    retryWhenStalled(hung, 'The core hangs on this cluster.'),
    retryWhenStalled(lostSync, 'This cluster comes up, but the core never reports that.'),
    scaleUp(large),
  ]);
  const unexpected = results.find(({ status }) => status !== 'succeeded');
  if (unexpected)
    throw new StartError(`${unexpected.cluster} ended as ${unexpected.status}, which the demo did not expect.`);
}

/** Also prints the output that comes before the banner, such as the notice that Temporal is being installed. */
function addressesIn(output: Readable): Promise<{ url: string; sandboxUrl: string }> {
  let ready = false;
  let url = '';
  return new Promise((resolve) => {
    createInterface(output).on('line', (line) => {
      ready ||= line.startsWith('Dogwatch is ready');
      const [name, address = ''] = line.split('  ');
      if (!ready) console.log(line);
      else if (name === 'API') url = address;
      else if (name === 'Sandbox') resolve({ url, sandboxUrl: address });
    });
  });
}
