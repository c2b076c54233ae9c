// Slack messages from the real product, to a local receiver that stands in for Slack.
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { accepted, Api, eventually } from '../support/api.js';
import { dogwatch, scratchFolder, startDev } from '../support/dev-process.js';
import { reservePort } from '../support/ports.js';
import { temporalClient } from '../support/temporal-client.js';

const WEBHOOKS = [{ urlEnv: 'SLACK_URL', format: 'slack', statuses: ['pending', 'error', 'failed'] }];

async function configWith(keys: object = {}) {
  const path = join(await scratchFolder(), 'slack.yaml');
  await writeFile(path, JSON.stringify({ webhooks: WEBHOOKS, ...keys }));
  return path;
}

test("dev posts the chosen statuses with a link to its own console, repeats a failed post, and hides Slack's URL", async () => {
  const texts: string[] = [];
  const slack = createServer(async (request, response) => {
    texts.push(((await json(request)) as any).text);
    response.writeHead(texts.length === 1 ? 500 : 200).end();
  });
  await once(slack.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(slack.address() as any).port}`;
  vi.stubEnv('SLACK_URL', `http://${host}/services/s3cret`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    slack.close().closeAllConnections();
  });

  // The timeouts are so long that the failure is the only event with a chosen status.
  const config = await configWith({ speed: 600, timeouts: { provision: { slowing: '30d' } } });
  const dev = await startDev(await scratchFolder(), ['--config', config]);
  const parameters = { sandbox: { provision: 'fail' } };
  const { id } = accepted(await new Api(dev.api).forTenant('acme').create({ name: 'shop', workers: 3, parameters }));
  await eventually(() => expect(texts).toHaveLength(2));
  expect(texts[1]).toBe(texts[0]);
  expect(texts[0]).toMatch(/^shop \(tenant acme\): provision failed\n.*a retry or a cancel\.\n/s);
  expect(texts[0].split('\n').at(-1)).toBe(`${dev.api}/#/tenants/acme/clusters/shop/${id}`);

  const delivery = temporalClient(dev.temporal, 'default').workflow.getHandle(`acme:webhook:${id}-2-failed`);
  await delivery.result();
  const history = JSON.stringify(await delivery.fetchHistory());
  const payloads = [...history.matchAll(/"data":"([^"]+)"/g)].map(([, data]) => atob(data)).join('\n');
  expect(payloads).toContain('$SLACK_URL: answered 500');
  dev.signal('SIGINT');
  const { stdout, stderr } = await dev.exit;
  expect(stdout + stderr).toContain('A webhook was not delivered');
  for (const secret of ['s3cret', host]) expect([history, payloads, stdout, stderr].join('\n')).not.toContain(secret);
});

test('check warns that messages have no link unless consoleUrl is set', async () => {
  const closed = `127.0.0.1:${await reservePort()}`;
  const check = async (keys?: object) => {
    const args = ['check', '--config', await configWith(keys), '--data-dir', await scratchFolder()];
    return (await dogwatch(args, { SLACK_URL: `http://${closed}/`, TEMPORAL_ADDRESS: closed }).exit).stdout;
  };
  const [without, withIt] = await Promise.all([check(), check({ consoleUrl: 'https://ops.example' })]);
  expect(without).toMatch(/^WARN {2}config: Slack messages have no link.*Set "consoleUrl"$/m);
  expect(withIt).toMatch(/^ok {4}config: .* is valid$/m);
  expect(withIt).not.toContain('consoleUrl');
});
