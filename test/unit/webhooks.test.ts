// The config of webhook endpoints, the text of a Slack message, and what delivery makes of an endpoint's answers.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { MockActivityEnvironment } from '@temporalio/testing';
import { Webhook } from 'standardwebhooks';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { deliverActivity } from '../../src/activities/deliver.js';
import { endpointsFor } from '../../src/cli/endpoints.js';
import { slackMessage } from '../../src/client/display/slack.js';
import { webhooksSchema } from '../../src/config/webhooks.js';
import { parseAddress } from '../../src/console/address.js';
import { Metrics } from '../../src/metrics/metrics.js';
import { reservePort } from '../support/ports.js';

afterEach(() => void vi.unstubAllEnvs());

const ID = '0b7f6c1e-7c55-4b0e-9d0a-3f1f4a1c2d3e';
const SLACK = { urlEnv: 'SLACK_URL', format: 'slack' };

function eventOf(status: string, fields: object = {}, event: object = {}): any {
  const operation = {
    ...{ id: ID, cluster: 'shop', core: 'main', kind: 'scale', trigger: 'manual', target: { gpu: 6 }, attempt: 1 },
    deadlines: { slowing: '2027-01-04T09:10:00Z', pending: '2027-01-04T09:30:00Z', error: '2027-01-04T10:00:00Z' },
    progress: { ready: 4, total: 6, wanted: 6, message: 'No IP address is left.' },
    ...{ status, reason: null, ...fields },
  };
  return {
    tenant: 'acme',
    operation,
    event: { sequence: 3, at: '2027-01-04T09:30:00Z', status, cause: 'timer', ...event },
  };
}

const open = (...webhooks: object[]) => endpointsFor({ webhooks: webhooksSchema.parse(webhooks) } as any);

describe('the config', () => {
  test.each([
    [{ secretEnv: 'A' }, 'must have either url or urlEnv'],
    [{ ...SLACK, url: 'http://127.0.0.1/' }, 'must have either url or urlEnv'],
    [{ urlEnv: 'A' }, 'is required, unless the format is slack'],
    [{ ...SLACK, secretEnv: 'A' }, 'a Slack message is not signed'],
    [{ ...SLACK, previousSecretEnv: 'A' }, 'because there is no secretEnv'],
    [{ ...SLACK, format: 'teams' }, 'must be standard or slack'],
    [{ ...SLACK, statuses: ['stuck'] }, 'must be one of provisioning'],
    [{ ...SLACK, statuses: [] }, 'must name a status'],
  ])('refuses %j', (webhook, message) => expect(() => open(webhook)).toThrow(message));

  test.each([
    ['', 'the environment variable SLACK_URL is not set, or is empty'],
    ['127.0.0.1/services/s3cret', 'SLACK_URL must be an http:// or https:// URL'],
  ])('refuses the URL "%s" without quoting it', (url, message) => {
    vi.stubEnv('SLACK_URL', url);
    expect(() => open(SLACK)).toThrow(new RegExp(`^webhooks\\[0\\].urlEnv: ${message}$`));
  });

  test('an endpoint keeps the id that 0.1 gave it, also when its URL moves into a variable', () => {
    const url = 'http://127.0.0.1/hooks';
    vi.stubEnv('HOOK', 'c2VjcmV0').stubEnv('URL', url);
    const id = createHash('sha256').update(`HOOK ${url}`).digest('base64url').slice(0, 12);
    expect(open({ url, secretEnv: 'HOOK' }, { urlEnv: 'URL', secretEnv: 'HOOK', statuses: ['error'] })).toMatchObject([
      { id, origin: 'http://127.0.0.1' },
      { id, origin: '$URL' },
    ]);
  });
});

describe('a Slack message', () => {
  const message = (...args: Parameters<typeof slackMessage>): any => slackMessage(...args);

  test('says which cluster, why, and the next deadline, and links to the operation in the console', () => {
    const { text, blocks } = message(eventOf('pending'), 'https://ops.example/dogwatch');
    const link = `https://ops.example/dogwatch/#/tenants/acme/clusters/shop/${ID}`;
    expect(text.split('\n')).toEqual([
      'shop (tenant acme): scale pending',
      'Attempt 1 of the scale of gpu to 6, on the core main: 4 of 6 nodes ready.',
      'No IP address is left.',
      'As of 2027-01-04 09:30 UTC. Next deadline: error at 2027-01-04 10:00 UTC.',
      link,
    ]);
    expect(blocks[0].text.text).toBe(`*<${link}|shop>* (tenant acme): scale *pending*`);
    expect(blocks[2].elements[0].text).toContain(
      'error at <!date^1799056800^{date_short} {time}|2027-01-04 10:00 UTC>',
    );
    expect(parseAddress(new URL(link).hash).cluster).toMatchObject({ tenant: 'acme', name: 'shop', operation: ID });
  });

  test('says what a stopped clock waits for, and who asked for a retry that was refused', () => {
    const reason = { code: 'paused', message: 'The cluster is paused.' };
    const { text } = message(eventOf('error', { reason }, { cause: 'retry-refused', by: 'desk', actor: 'Ann' }));
    expect(text).toMatch(/Retry refused.*\npaused: The cluster is paused.\nBy desk for Ann.\n.*a retry or a cancel\.$/);
    expect(message(eventOf('succeeded')).text).toMatch(/As of [\d :-]+ UTC\.$/);
  });

  test.each(['<!channel> *now* <https://evil.example|here> &\n', '&', '😀', 'x😀'])(
    "keeps a core's and a user's %j as text, within Slack's limits",
    (piece) => {
      const long = piece.repeat(2000);
      const fields = { target: { [long]: 6 }, reason: { code: long, message: long } };
      const { text, blocks, mrkdwn } = message(eventOf('failed', fields, { by: long, actor: long }));
      const [heading, details, times] = blocks;
      expect([heading, times]).toEqual(message(eventOf('failed')).blocks.toSpliced(1, 1));
      expect([mrkdwn, details.text.type]).toEqual([false, 'plain_text']);
      for (const each of [text, details.text.text]) {
        expect(each).not.toMatch(/[<>]|&(?!amp;|lt;|gt;)|\p{Cs}/u);
        expect(each.length).toBeLessThan(3000);
      }
    },
  );
});

describe('delivery to Slack', () => {
  async function deliveryTo(url: string, keys = {}) {
    vi.stubEnv('SLACK_URL', `${url}/services/s3cret`);
    const logged: string[] = [];
    const log = (...entry: unknown[]) => void logged.push(JSON.stringify(entry));
    const logger: any = { trace() {}, debug() {}, info() {}, warn: log, error: log };
    const metrics = new Metrics();
    const counted = vi.spyOn(metrics, 'countWebhookPost');
    const activity = deliverActivity(open({ ...SLACK, ...keys }), metrics);
    const deliver = (event = eventOf('error')): Promise<any> =>
      new MockActivityEnvironment(undefined, { logger }).run(activity, event, []);
    return { deliver, logged, counted };
  }

  async function slackThatAnswers(status: number, body: string, { headers = {}, keys = {} } = {}) {
    const posts: any[] = [];
    const server = createServer(async (request, response) => {
      posts.push(JSON.parse((await request.toArray()).join('')));
      response.writeHead(status, headers).end(body);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return { posts, ...(await deliveryTo(`http://127.0.0.1:${(server.address() as any).port}`, keys)) };
  }

  const SERVED = { served: [expect.any(String)], faults: [] };

  test('posts only the chosen statuses', async () => {
    const { deliver, posts } = await slackThatAnswers(200, 'ok', { keys: { statuses: ['error', 'failed'] } });
    expect(await deliver(eventOf('slowing'))).toEqual({ served: [], faults: [] });
    expect(await deliver()).toEqual(SERVED);
    expect(posts).toMatchObject([{ text: expect.stringContaining('scale error') }]);
  });

  test.each([
    [404, 'no_service', 'answered 404 no_service"'],
    [410, 'channel_is_archived', 'answered 410 channel_is_archived"'],
    [403, 'Access to /services/s3cret is denied', 'answered 403"'],
  ])('gives up at once after %i %s, and logs and counts it', async (status, body, fault) => {
    const { deliver, logged, counted } = await slackThatAnswers(status, body);
    expect(await deliver()).toEqual(SERVED);
    expect(logged).toEqual([expect.stringContaining(`$SLACK_URL: ${fault}`)]);
    expect(counted.mock.calls).toEqual([['$SLACK_URL', false]]);
  });

  test('tries again after a 500 or a network error, whose message is left out', async () => {
    const { deliver } = await slackThatAnswers(500, 'rollup_error');
    expect(await deliver()).toEqual({ served: [], faults: ['$SLACK_URL: answered 500'] });
    const closed = await deliveryTo(`http://127.0.0.1:${await reservePort()}`);
    expect(await closed.deliver()).toEqual({ served: [], faults: ['$SLACK_URL: ECONNREFUSED'] });
  });

  test('posts nothing more during a Retry-After, and does not count what it held back as a failure', async () => {
    const { deliver, posts, counted } = await slackThatAnswers(429, '', { headers: { 'retry-after': '600' } });
    expect((await deliver()).faults).toEqual(['$SLACK_URL: answered 429']);
    expect((await deliver()).faults).toEqual(["$SLACK_URL: waits for Slack's rate limit"]);
    expect([posts.length, counted.mock.calls.length]).toEqual([1, 1]);
  });

  test('posts one message a second, and hands the rest of a burst back to the workflow', async () => {
    const { deliver, posts } = await slackThatAnswers(200, 'ok');
    const clock = vi.spyOn(performance, 'now').mockReturnValue(1000);
    onTestFinished(() => clock.mockRestore());
    const deliveries = await Promise.all(Array.from({ length: 40 }, () => deliver()));
    expect(posts).toHaveLength(9);
    expect(deliveries.filter(({ faults }) => faults.length > 0)).toHaveLength(31);
  });
});

describe('delivery by Standard Webhooks', () => {
  const [NEW, OLD] = [btoa('the new secret'), `whsec_${btoa('the old secret')}`];

  /** Two endpoints, whose answers the test sets by path. The clock of the pauses moves only when the test moves it. */
  async function setUp(keys = {}) {
    const answers: Record<string, [number, object?]> = { '/first': [204], '/second': [204] };
    const posts: { path: string; headers: any; body: string }[] = [];
    const server = createServer(async (request, response) => {
      posts.push({ path: request.url!, headers: request.headers, body: (await request.toArray()).join('') });
      response.writeHead(...(answers[request.url!] as [number])).end();
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const clock = { now: 1000 };
    const spy = vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
    onTestFinished(() => [spy.mockRestore(), server.close().closeAllConnections()]);
    vi.stubEnv('NEW', NEW).stubEnv('OLD', OLD);
    const origin = `http://127.0.0.1:${(server.address() as any).port}`;
    const endpoints = open(...Object.keys(answers).map((path) => ({ url: origin + path, secretEnv: 'NEW', ...keys })));
    const [metrics, errors] = [new Metrics(), [] as unknown[][]];
    const logger: any = { trace() {}, debug() {}, info() {}, warn() {}, error: (...entry) => errors.push(entry) };
    const activity = deliverActivity(endpoints, metrics);
    const deliver = (): Promise<any> =>
      new MockActivityEnvironment(undefined, { logger }).run(activity, eventOf('error'), []);
    const count = (path: string) => posts.filter((post) => post.path === path).length;
    return { answers, posts, count, clock, origin, endpoints, metrics, errors, deliver };
  }

  test('during a rotation either secret verifies a post, and the endpoint keeps its id', async () => {
    const { deliver, posts, origin, endpoints } = await setUp({ previousSecretEnv: 'OLD' });
    await deliver();
    const [{ body, headers }] = posts;
    for (const secret of [NEW, OLD]) expect(new Webhook(secret).verify(body, headers)).toEqual(JSON.parse(body));
    expect(() => new Webhook(btoa('another')).verify(body, headers)).toThrow();
    expect(open({ url: `${origin}/first`, secretEnv: 'NEW' })[0].id).toBe(endpoints[0].id);
    expect(() => open({ url: origin, secretEnv: 'NEW', previousSecretEnv: 'UNSET' })).toThrow(
      'webhooks[0].previousSecretEnv: the environment variable UNSET is not set',
    );
  });

  test('410 ends the posts to that endpoint alone, and shows in the log and the metrics', async () => {
    const { answers, deliver, count, errors, metrics, origin } = await setUp();
    answers['/second'] = [410];
    for (let event = 0; event < 3; event++) expect((await deliver()).faults).toEqual([]);
    expect([count('/first'), count('/second')]).toEqual([3, 1]);
    expect(errors).toMatchObject([[expect.stringContaining('410 Gone'), { origin, key: 'webhooks[1]' }]]);
    const text = await metrics.registry.metrics();
    expect(text).toContain(`dogwatch_webhook_endpoints_disabled{origin="${origin}"} 1`);
    expect(text).toContain(`dogwatch_webhook_posts_total{origin="${origin}",outcome="error"} 3`);
  });

  test.each([
    [503, '120', 120_000],
    [429, '120', 120_000],
    [500, '999999', 3_600_000],
    [503, 'Fri, 01 Jan 2100 00:00:00 GMT', 3_600_000],
    [429, 'soon', 1000],
  ])('%i with Retry-After: %s holds back every event for %i ms', async (status, header, retryAfter) => {
    const { answers, deliver, count, clock } = await setUp();
    answers['/first'] = [status, { 'retry-after': header }];
    expect(await deliver()).toMatchObject({ faults: [expect.stringContaining(`answered ${status}`)], retryAfter });
    answers['/first'] = [204];
    clock.now += retryAfter - 1;
    expect(await deliver()).toMatchObject({ faults: [expect.stringContaining('is paused')], retryAfter: 1 });
    clock.now += 1;
    expect((await deliver()).faults).toEqual([]);
    expect([count('/first'), count('/second')]).toEqual([2, 3]);
  });

  test.each([429, 502, 504])('%i pauses the endpoint for longer each time, until a post succeeds', async (status) => {
    const { answers, deliver, clock } = await setUp();
    const pauses: unknown[] = [];
    for (const answer of [...Array(8).fill(status), 204, status]) {
      answers['/first'] = [answer];
      const [{ retryAfter = 0 }] = await Promise.all([deliver(), deliver()]);
      pauses.push(retryAfter / 1000);
      clock.now += retryAfter;
    }
    expect(pauses).toEqual([1, 2, 4, 8, 16, 32, 60, 60, 0, 1]);
  });

  test("one endpoint's Retry-After does not delay the next post to another", async () => {
    const { answers, deliver } = await setUp();
    Object.assign(answers, { '/first': [503, { 'retry-after': '600' }], '/second': [503] });
    expect(await deliver()).toEqual({ served: [], faults: [expect.any(String), expect.any(String)] });
  });
});
