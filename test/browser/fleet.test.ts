// The fleet page of several tenants: its filters, its pages, and the retry of many operations.
import type { BrowserContextOptions } from 'playwright-core';
import { expect, test } from 'vitest';
import { accepted, Api, eventually } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';
import { useBrowser } from './browser.js';
import { holdRequests } from './network.js';

const open = await useBrowser();
const { stack, core } = await useScriptedStack({
  env: { STAFF: 'staff', DESK: 'desk', ACME: 'acme' },
  config: {
    tokens: [
      { name: 'admin', tenant: '*', role: 'operator', tokenEnv: 'STAFF', requestsPerMinute: 100_000 },
      { name: 'desk', tenant: '*', role: 'support', tokenEnv: 'DESK' },
      { name: 'portal', tenant: 'acme', role: 'operator', tokenEnv: 'ACME' },
    ],
  },
});
const staff = new Api(stack.http.url, { authorization: 'Bearer staff' });

async function signedIn(token: string, address = '', options?: BrowserContextOptions) {
  const page = await open(`${staff.url}/${address}`, options);
  await page.getByLabel('API token').fill(token);
  await page.keyboard.press('Enter');
  const names = () => page.getByRole('table', { name: 'Clusters' }).getByRole('link').allInnerTexts();
  return {
    page,
    names,
    button: (name: string) => page.getByRole('button', { name, exact: true }),
    shows: (...wanted: string[]) => eventually(async () => expect(await names()).toEqual(wanted)),
  };
}

/** A provision in `failed`, or in `error` on the core of that name. It resolves once the lists have it. */
async function stuck(tenant: string, name: string, coreName = 'main') {
  const [api, status] = [staff.forTenant(tenant), coreName === 'error' ? 'error' : 'failed'];
  const cluster = core.cluster(name, { hangs: true });
  const operation = accepted(await api.create({ name, workers: 3, core: coreName }));
  await eventually(() => expect(cluster.begun).toHaveLength(1));
  if (status === 'failed') cluster.fail();
  await eventually(async () => expect((await api.read(`/v1/counts?prefix=${name}`))[status]).toBe(1));
  return { cluster, read: () => api.operation(operation) };
}

await stuck('acme', 'f-late', 'error');
await stuck('zenith', 'f-broken');
await staff.forTenant('acme').provision({ name: 'f-well', workers: 1 });
/** One more than a page holds. */
const MANY = Array.from({ length: 26 }, (_, index) => `p-${index + 10}`);
await Promise.all(MANY.map((name) => stuck('globex', name)));

test('every filter is in the address, so a reload, Back and "← Clusters" show the same', async () => {
  const { page, button, shows } = await signedIn('desk', '#/?name=f-');
  await shows('f-late', 'f-broken', 'f-well');
  await page.getByRole('row', { name: /f-broken zenith main failed retry or cancel/ }).waitFor();
  await button('2 need a person').click();
  await shows('f-late', 'f-broken');
  await button('acme').click();
  await shows('f-late');
  expect(new URL(page.url()).hash).toBe('#/?status=error,failed&name=f-&tenant=acme');

  await page.getByRole('link', { name: 'f-late' }).click();
  await page.reload();
  await page.getByRole('link', { name: '← Clusters' }).click();
  await shows('f-late');
  expect(await page.getByLabel('Filter by tenant').inputValue()).toBe('acme');

  await page.getByLabel('Filter by tenant').fill('');
  await page.getByLabel('Filter by core').selectOption('main');
  await shows('f-broken');
  await button('2 all').click();
  await page.getByLabel('Filter by health').selectOption('ok');
  await shows('f-well');
  await page.reload();
  await shows('f-well');
  await page.goBack();
  await shows('f-broken', 'f-well');
});

test('a capital letter leaves the caret where it is, and text that no name can have matches nothing', async () => {
  const { page, shows } = await signedIn('desk', '#/?name=f-ll');
  await page.getByRole('searchbox').focus();
  for (const key of ['End', 'ArrowLeft', 'ArrowLeft', 'W', 'e']) await page.keyboard.press(key);
  expect(await page.getByRole('searchbox').inputValue()).toBe('f-Well');
  await shows('f-well');
  await page.getByLabel('Filter by tenant').fill('acme-');
  await page.getByText('No cluster matches.').waitFor();
});

test("a tenant who opens staff's link sees their own clusters, and nothing that is for staff", async () => {
  const { page, shows } = await signedIn('acme', '#/?tenant=zenith&name=f-');
  await shows('f-late', 'f-well');
  expect(await page.locator('main').innerText()).not.toMatch(/tenant|zenith|report|adopt/i);
  await page.goto(`${staff.url}/#/report`);
  await page.getByText('The report is only for staff.').waitFor();
});

test('the pages divide up the fleet as it is now, and none is empty', async () => {
  const { page, button, names, shows } = await signedIn('desk', '#/?name=p-');
  await page.getByText('Page 1 of 2').waitFor();
  await button('Next').click();
  await page.getByText('Page 2 of 2').waitFor();
  expect(await button('Next').isDisabled()).toBe(true);

  await stuck('globex', 'p-new', 'error');
  await button('1 error').waitFor();
  await eventually(async () => expect(await names()).toHaveLength(2));
  const second = await names();
  await page.reload();
  await shows(...second);
  await button('Previous').click();
  await page.getByText('Page 1 of 2').waitFor();
  expect([...(await names()), ...second].sort()).toEqual([...MANY, 'p-new']);

  await button('Next').click();
  await page.getByText('Page 2 of 2').waitFor();
  for (const name of ['p-new', MANY[0]]) await staff.forTenant('globex').forget(name);
  await eventually(async () => expect((await names()).sort()).toEqual(MANY.slice(1)));
  expect(await button('Next').count()).toBe(0);
  await stuck('globex', 'p-other');
});

test("a read that hangs marks the data as old, and a failed search does not keep the last one's counts", async () => {
  const { page, button, names, shows } = await signedIn('desk', '#/?name=f-');
  await shows('f-late', 'f-broken', 'f-well');
  const { release } = await holdRequests(page, /v1\/counts/);
  const notice = page.getByRole('alert').filter({ hasText: 'This page keeps trying.' });
  await notice.getByText(/What you see is from .*, and may be out of date/).waitFor();
  expect(await names()).toHaveLength(3);
  release();
  await notice.waitFor({ state: 'detached' });

  await page.route(/prefix=f-w/, (route) => route.abort());
  await page.getByRole('searchbox').fill('f-w');
  await notice.getByText('Cannot reach Dogwatch').waitFor();
  expect([await button('– all').count(), await names()]).toEqual([1, []]);
  await page.unroute(/prefix=f-w/);
  await button('1 all').waitFor();
  await notice.waitFor({ state: 'detached' });
});

test("the selected operations of three tenants are retried, and the tally gives each refusal's reason", async () => {
  const [done, , dark, spared] = await Promise.all([
    stuck('acme', 'r-done', 'error'),
    stuck('zenith', 'r-again'),
    stuck('globex', 'r-dark'),
    stuck('acme', 'r-spared'),
  ]);
  done.cluster.finish({ outOfSync: true });
  dark.cluster.intercept = () => ({ status: 502 });
  const { page, button } = await signedIn('desk', '#/?name=r-');
  await page.getByLabel('Select all on this page').check();
  await page.getByLabel('Select acme/r-spared').uncheck();
  await button('Retry selected…').click();
  const dialog = page.getByRole('dialog', { name: 'Retry 3 operations' });
  await dialog.getByText('The operations belong to 3 tenants.').waitFor();
  await button('Retry all').click();
  await dialog.getByText('1 resynced, 1 restarted, 1 refused.').waitFor();
  const refusal = await dialog.getByRole('list', { name: 'Not retried' }).innerText();
  expect(refusal).toContain('r-dark');
  expect(refusal).toContain((await dark.read()).reason.message);
  expect(await spared.read()).toMatchObject({ status: 'failed', attempt: 1 });
  await button('Close').click();
  await page.getByText('Select clusters to retry.').waitFor();
});

test('all that match are selected beyond the page, and Stop or Escape leaves the rest untried', async () => {
  const { page, button } = await signedIn('desk', '#/?tenant=globex&name=p-&status=failed');
  async function begin() {
    const held = await holdRequests(page, /\/retry$/, 'POST');
    await button('Select all that match (26)').click();
    await page.getByText('26 operations selected').waitFor();
    await button('Retry selected…').click();
    await button('Retry all').click();
    await held.sent;
  }
  const TALLY = /0 resynced, 0 restarted, 0 refused, [1-4] unknown, 2[2-5] not tried\./;
  await begin();
  await button('Stop').click();
  await page.getByRole('dialog').getByText(TALLY).waitFor();
  await button('Close').click();

  await begin();
  await page.keyboard.press('Escape');
  await page.getByRole('alert').getByText(TALLY).waitFor();
});

test('a selection ends with its filter', async () => {
  const { page, button } = await signedIn('desk', '#/?name=f-');
  await page.getByLabel('Select zenith/f-broken').check();
  await page.getByText('1 operation selected').waitFor();
  await button('1 error').click();
  await page.getByText('Select clusters to retry.').waitFor();
  expect(await button('Retry selected…').isDisabled()).toBe(true);
});

test.each([360, 1000, 1280])('the longest names fit a window that is %i wide', async (width) => {
  const [tenant, name, group] = ['t', `w${width}`, 'g'].map((start) => start.padEnd(63, 'm'));
  const api = staff.forTenant(tenant);
  await api.provision({ name, groups: [group, 'web'].map((each) => ({ name: each, workers: 1 })) });
  const cluster = core.cluster(name, { hangs: true });
  accepted(await api.scale(name, { group, workers: 2 }));
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  cluster.fail('quota', 'm'.repeat(500));
  const { page, button } = await signedIn('staff', `#/?name=${name}`, { viewport: { width, height: 800 } });
  const overflowing = () =>
    page
      .locator('html, .card, dialog')
      .evaluateAll((all) =>
        all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.cloneNode().outerHTML),
      );
  await page.getByText('retry or cancel').waitFor();
  expect(await overflowing()).toEqual([]);
  await page.getByRole('link', { name }).click();
  await button('Scale…').click();
  await page.getByText('This replaces the stuck scale').waitFor();
  expect(await overflowing()).toEqual([]);
});
