// The console with tokens, on a core that each test scripts.
import { afterAll, expect, test } from 'vitest';
import { accepted, Api, eventually } from '../support/api.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack } from '../support/stack.js';
import { useBrowser } from './browser.js';

const open = await useBrowser();
const core = await startScriptedCore();
const stack = await createStack({
  env: { OPERATOR: 'operator-secret', VIEWER: 'viewer-secret' },
  config: {
    pollInterval: '300ms',
    cores: { main: { type: 'http', url: core.url } },
    tokens: [
      { name: 'oncall', role: 'operator', tokenEnv: 'OPERATOR' },
      { name: 'board', role: 'viewer', tokenEnv: 'VIEWER' },
    ],
  },
});
afterAll(() => stack.close().finally(core.close));
await stack.start();
const api = new Api(stack.http.url, { authorization: 'Bearer operator-secret' });

const MARKUP = '<img src=x onerror=alert(1)> <b>no room</b>';

async function signedIn(token: string, address = '') {
  const page = await open(`${api.url}/${address}`);
  await page.getByLabel('API token').fill(token);
  await page.keyboard.press('Enter');
  return page;
}

async function failed(name: string) {
  const cluster = core.cluster(name, { hangs: true });
  const operation = accepted(await api.create({ name, workers: 3 }));
  await eventually(() => expect(cluster.begun).toHaveLength(1));
  cluster.fail('quota', MARKUP);
  return { cluster, operation: await api.until(operation, 'failed') };
}

test('a wrong token is refused, a viewer can change nothing, and signing out forgets the token', async () => {
  await failed('seen');
  const page = await signedIn('guess', '#/clusters/seen');
  await page.getByText('That token is not known.').waitFor();
  await page.getByLabel('API token').fill('viewer-secret');
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Retry', disabled: true }).waitFor();
  await page.getByText('Your token is read-only here').waitFor();
  expect(await page.getByRole('button', { disabled: false }).allInnerTexts()).toEqual(['Sign out']);
  await page.getByRole('link', { name: '← Clusters' }).click();
  await page.getByRole('row', { name: /^seen main failed waits for a retry/ }).waitFor();
  await page.getByText('Your token is read-only here').waitFor();
  expect([await page.getByRole('checkbox').count(), await page.getByText('Retry selected').count()]).toEqual([0, 0]);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  await page.reload();
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
});

test("a core's markup stays text, and Retry says when it was refused and when it restarted", async () => {
  const { cluster } = await failed('wiki');
  const page = await signedIn('operator-secret', '#/clusters/wiki');
  await page.getByRole('status').getByText(MARKUP).waitFor();
  expect(await page.locator('main img').count()).toBe(0);

  cluster.intercept = () => ({ status: 502 });
  await page.getByRole('button', { name: 'Retry' }).click();
  await page.getByText('Retry refused').waitFor();
  cluster.intercept = undefined;
  await page.getByRole('button', { name: 'Retry' }).click();
  await page.getByText('Restarted: the old attempt was stopped').waitFor();
  expect(await page.getByRole('list', { name: 'Attempts' }).getByRole('listitem').count()).toBe(2);
  await page.getByRole('table', { name: 'Events' }).getByText(`quota: ${MARKUP}`).waitFor();

  await page.getByRole('button', { name: 'Cancel…' }).click();
  await page.getByRole('button', { name: 'Cancel operation' }).click();
  await page.getByRole('heading', { name: 'wiki canceled' }).waitFor();
});

test('the fleet page lists the worst status first, pages through every cluster once, filters, searches and stays live', async () => {
  await failed('app-broken');
  const names = Array.from({ length: 27 }, (_, index) => `app-${index}`);
  await Promise.all(names.map((name) => api.provision({ name, workers: 1 })));
  const page = await signedIn('operator-secret');
  const shown = () => page.getByRole('table').getByRole('link').allInnerTexts();
  await page.getByRole('searchbox').fill('APP-');
  await page.getByRole('button', { name: '28 all' }).waitFor();
  await page.getByRole('button', { name: '27 running' }).waitFor();
  const first = await shown();
  expect(first[0]).toBe('app-broken');
  await page.getByRole('button', { name: 'Next' }).click();
  await eventually(async () => expect([...first, ...(await shown())].sort()).toEqual(['app-broken', ...names].sort()));

  await page.getByRole('button', { name: '1 failed' }).click();
  await eventually(async () => expect(await shown()).toEqual(['app-broken']));
  await failed('app-late');
  await page.getByRole('link', { name: 'app-late' }).click();
  await page.getByRole('heading', { name: 'app-late failed' }).waitFor();
  await page.goBack();
  await page.getByRole('button', { name: '2 failed', pressed: true }).waitFor();
  await page.getByRole('searchbox').fill('nothing');
  await page.getByText('No cluster matches.').waitFor();
});

test('both pages say when supervision has stopped and when the API is down, and recover by themselves', async () => {
  await failed('blog');
  const page = await signedIn('operator-secret', '#/clusters/blog');
  await page.getByRole('heading', { name: 'blog failed' }).waitFor();
  const fleet = await signedIn('operator-secret');
  await fleet.getByRole('table').waitFor();
  const bothSay = (text: string | RegExp) => Promise.all([page, fleet].map((each) => each.getByText(text).waitFor()));
  await stack.worker.kill();
  await bothSay('Supervision has stopped.');
  await page.getByText('this is the last stored state').waitFor();
  await stack.api.kill();
  await page.getByRole('button', { name: 'Refresh' }).click();
  await page.getByText(/^Cannot reach Dogwatch at \S+ \(Failed to fetch\)\.$/).waitFor();
  await bothSay(/What you see is from .*, and may be out of date/);
  await stack.start();
  for (const each of [page, fleet]) await eventually(async () => expect(await each.getByRole('alert').count()).toBe(0));
});
