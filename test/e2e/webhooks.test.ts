import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { afterAll, expect, test } from 'vitest';
import { accepted, eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack } from '../support/stack.js';

const SECRET = `whsec_${randomBytes(32).toString('base64')}`;
const IN_URL = 'secret-in-the-url';

const posts: { path: string; id: string; status: number; message: any }[] = [];
let portalAnswers = 200;
const receiver = createServer(async (request, response) => {
  const path = request.url!.split('?')[0];
  const message: any = new Webhook(SECRET).verify(await text(request), request.headers as Record<string, string>);
  if (path === '/silent' && message.data.operation.cluster === 'late') return;
  const status = path === '/portal' ? portalAnswers : 204;
  posts.push({ path, id: String(request.headers['webhook-id']), status, message });
  response.writeHead(status, { location: '/elsewhere', ...(status === 503 && { 'retry-after': 600 }) }).end();
});
await once(receiver.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(receiver.address() as any).port}`;

const core = await startScriptedCore();
const metricsPort = await reservePort();
const stack = await createStack({
  env: { SECRET },
  workerFlags: ['--metrics-port', String(metricsPort)],
  config: {
    pollInterval: '200ms',
    cores: {
      main: { type: 'http', url: core.url },
      brief: { type: 'http', url: core.url, timeouts: { provision: { slowing: '1s', pending: '1s', error: '1s' } } },
    },
    webhooks: [
      { url: `${origin}/portal?key=${IN_URL}`, secretEnv: 'SECRET' },
      { url: `${origin}/default`, secretEnv: 'SECRET', tenant: 'default' },
      { url: `${origin}/acme`, secretEnv: 'SECRET', tenant: 'acme' },
      { url: `${origin}/silent`, secretEnv: 'SECRET', tenant: 'default' },
    ],
  },
});
afterAll(async () => {
  await stack.close();
  await core.close();
  receiver.close().closeAllConnections();
});
await stack.start();
const api = stack.http;

const postsOf = ({ id }, path: string) =>
  posts.filter((post) => post.path === path && post.message.data.operation.id === id);
const delivered = (operation, path = '/portal') =>
  postsOf(operation, path)
    .filter(({ status }) => status < 300)
    .map(({ message: { type, data } }) => `${data.sequence} ${type} ${data.cause}`)
    .sort();
const metrics = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();

test('every event is posted, signed and numbered, and is counted, while another endpoint never answers', async () => {
  const cluster = core.cluster('late', { hangs: true });
  const operation = accepted(await api.create({ name: 'late', workers: 3, core: 'brief' }));
  await api.until(operation, 'error');
  await eventually(async () => expect(await metrics()).toContain('dogwatch_operations{status="error"} 1'));
  cluster.finish();
  accepted(await api.retry(operation));
  const done = await api.until(operation, 'succeeded');

  const story = [
    '1 operation.provisioning submitted',
    '2 operation.slowing timer',
    '3 operation.pending timer',
    '4 operation.error timer',
    '5 operation.succeeded resynced',
  ];
  await eventually(() => expect([delivered(operation), delivered(operation, '/default')]).toEqual([story, story]));
  expect(postsOf(operation, '/portal').find(({ message }) => message.data.sequence === 5)!.message).toEqual({
    type: 'operation.succeeded',
    timestamp: done.events[4].at,
    data: { tenant: 'default', sequence: 5, cause: 'resynced', operation: done },
  });
  expect(postsOf(operation, '/acme')).toEqual([]);

  await eventually(async () => expect(await metrics()).toContain('dogwatch_operations{status="error"} 0'));
  const labels = 'core="brief",kind="provision"';
  expect((await metrics()).split('\n')).toEqual(
    expect.arrayContaining([
      `dogwatch_transitions_total{${labels},status="slowing",cause="timer"} 1`,
      `dogwatch_retries_total{${labels},outcome="resynced"} 1`,
      `dogwatch_retries_total{${labels},outcome="retry-refused"} 0`,
      `dogwatch_operation_duration_seconds_count{${labels},status="succeeded"} 1`,
      'dogwatch_timer_lateness_seconds_count 3',
      'dogwatch_core_calls_total{core="brief",call="start",outcome="ok"} 1',
    ]),
  );
  expect(await metrics()).not.toContain('late"');
});

test('a post that is not accepted is repeated with the same id, also by the next Temporal worker', async () => {
  portalAnswers = 302;
  const operation = await api.provision({ name: 'patient', workers: 1 });
  const firstEvent = () => postsOf(operation, '/portal').filter(({ message }) => message.data.sequence === 1);
  await eventually(() => expect(firstEvent().length).toBeGreaterThan(1));
  await stack.worker.kill();
  portalAnswers = 200;
  await stack.start();

  const story = ['1 operation.provisioning submitted', '2 operation.succeeded core'];
  await eventually(() => expect([...new Set(delivered(operation))]).toEqual(story));
  expect(new Set(postsOf(operation, '/portal').map(({ id }) => id)).size).toBe(2);
  expect(posts.filter(({ path }) => path === '/elsewhere')).toEqual([]);
});

test('a reset of its workflow posts an event again', async () => {
  const { id } = posts.find(
    ({ message }) => message.data.operation.cluster === 'patient' && message.data.sequence === 2,
  )!;
  const count = () => posts.filter((post) => post.id === id && post.path === '/default').length;
  const before = count();
  const workflow = ['--workflow-id', `default:webhook:${id}`];
  await stack.cli('workflow', 'reset', ...workflow, '--type', 'FirstWorkflowTask', '--reason', 'again');
  await eventually(() => expect(count()).toBeGreaterThan(before));
});

test('an operation that is terminated in Temporal is posted as canceled', async () => {
  const cluster = core.cluster('ended', { hangs: true });
  const operation = accepted(await api.create({ name: 'ended', workers: 1 }));
  await eventually(() => expect(cluster.begun).toHaveLength(1));
  await stack.cli('workflow', 'terminate', '--workflow-id', operation.workflowId);
  await eventually(() => expect(delivered(operation)).toContain('2 operation.canceled canceled'));
});

test('neither the secret nor the rest of a URL is logged, counted or stored', async () => {
  const { id } = posts.find(({ status, message }) => status === 302 && message.data.sequence === 1)!;
  const history = await stack.cli('workflow', 'show', '--workflow-id', `default:webhook:${id}`, '--output', 'json');
  const payloads = [...history.matchAll(/"data":\s*"([^"]+)"/g)].map(([, data]) => atob(data)).join('\n');
  expect(payloads).toContain(origin);
  const everything = [history, payloads, await metrics(), stack.worker.output, stack.api.output].join('\n');
  expect(everything).not.toContain(IN_URL);
  expect(everything).not.toContain(SECRET.slice(6));
});

test("a Retry-After becomes the workflow's timer, so every Temporal worker keeps to it", async () => {
  portalAnswers = 503;
  const operation = await api.provision({ name: 'busy', workers: 1 });
  await eventually(() => expect(postsOf(operation, '/portal')).not.toEqual([]));
  const handle = stack.client.workflow.getHandle(`default:webhook:${postsOf(operation, '/portal')[0].id}`);
  await eventually(async () => {
    const { events } = await handle.fetchHistory();
    const timers = events!.flatMap((event) => event.timerStartedEventAttributes?.startToFireTimeout ?? []);
    expect(Number(timers.at(-1)?.seconds)).toBeGreaterThan(500);
  });
});
