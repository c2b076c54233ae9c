// The console for staff, on clusters that Dogwatch did not create.
import { afterAll, expect, test } from 'vitest';
import { iso, MINUTE } from '../../src/rule/time.js';
import { Api, eventually } from '../support/api.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack } from '../support/stack.js';
import { useBrowser } from './browser.js';

const open = await useBrowser();
const [watched, core] = [await startScriptedCore(), await startScriptedCore()];
const stack = await createStack({
  env: { STAFF: 'staff', BOARD: 'board', ACME: 'acme' },
  config: {
    pollInterval: '300ms',
    cores: {
      watched: { type: 'http', url: watched.url, features: ['list'], discover: true, readOnly: true },
      main: { type: 'http', url: core.url },
    },
    tokens: [
      { name: 'oncall', tenant: '*', role: 'operator', tokenEnv: 'STAFF' },
      { name: 'board', tenant: '*', role: 'viewer', tokenEnv: 'BOARD' },
      { name: 'portal', tenant: 'acme', role: 'operator', tokenEnv: 'ACME' },
    ],
  },
});
afterAll(() => stack.close().finally(() => [core, watched].map(({ close }) => close())));
await stack.start();
const staff = new Api(stack.http.url, { authorization: 'Bearer staff' });

const MARKUP = '<img src=x onerror=alert(1)>  pool';
const up = (group = 'web') => ({ ready: true, groups: { [group]: { ready: 3, total: 3 } } });

async function signedIn(token: string, address = '') {
  const page = await open(`${staff.url}/${address}`);
  await page.getByLabel('API token').fill(token);
  await page.keyboard.press('Enter');
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  return { page, button, actions: () => page.locator('.actions').getByRole('button').allInnerTexts() };
}

test("two tenants' stuck clusters of one name both open, and Retry goes to the one that is shown", async () => {
  const createdAt = iso(Date.now() - 4320 * MINUTE);
  for (const tenant of ['acme', 'zenith']) {
    const facts = { ready: false, groups: { web: { ready: 1, total: 3 } }, createdAt, message: `${tenant} has no IP.` };
    watched.existing(`${tenant}-1`, facts, { tenant, name: 'shop' });
  }
  const { page, button, actions } = await signedIn('staff');
  const row = (tenant: string) =>
    page.getByRole('row', { name: new RegExp(`shop ${tenant} watched error .* degraded .* ${tenant} has no IP`) });
  await row('acme').waitFor();
  await row('zenith').getByRole('link').click();
  await page.getByText('External id zenith-1').waitFor();
  await page.getByText('The core watched is read-only').waitFor();
  await page.getByText('Dogwatch only watches it').waitFor();
  expect(await actions()).toEqual(['Refresh', 'Forget…', 'Retry', 'Cancel…']);
  await page.reload();
  await button('Retry').click();
  await page.getByText('the timers are fresh, and nothing was sent to the core').waitFor();
  const attemptOf = async (tenant: string) => (await staff.forTenant(tenant).cluster('shop')).operation.attempt;
  expect([await attemptOf('acme'), await attemptOf('zenith')]).toEqual([1, 2]);

  await page.goto(`${staff.url}/#/tenants/acme/clusters/shop`);
  await page.getByText('External id acme-1').waitFor();
  await button('Cancel…').click();
  await page.getByRole('dialog').getByText('This ends only the supervision').waitFor();
});

test('staff adopt a cluster into a tenant, scale it and forget it, and its odd names stay text', async () => {
  const cluster = core.existing(MARKUP, { ready: true, groups: { ...up().groups, ...up(MARKUP).groups } });
  const { page, button } = await signedIn('staff');
  await button('Adopt…').click();
  await page.getByLabel('Name', { exact: true }).fill('legacy');
  await page.getByRole('dialog').getByLabel('Tenant').fill('zenith');
  await page.getByLabel('External id').fill(MARKUP);
  await button('Adopt').click();
  await page.getByRole('alert').getByText('The core "watched" has no cluster').waitFor();
  await page.getByRole('dialog').getByLabel('Core').selectOption('main');
  await button('Adopt').click();
  await page.getByRole('heading', { name: 'legacy running' }).waitFor();
  expect(page.url()).toMatch(/#\/tenants\/zenith\/clusters\/legacy$/);

  await button('Scale…').click();
  await page.getByLabel('Group', { exact: false }).and(page.getByRole('combobox')).selectOption({ index: 1 });
  await page.getByText('The group has 3 nodes').waitFor();
  await page.getByLabel('Worker nodes').fill('4');
  await button('Scale').click();
  await page.getByRole('heading', { name: /^scale of <img.* to 4 succeeded/i }).waitFor();
  expect(await page.locator('main img').count()).toBe(0);

  await button('Forget…').click();
  await page.getByRole('dialog').getByText('Nothing is deleted at the core.').waitFor();
  await button('Forget').click();
  await page.getByText('There is no cluster of this name now.').waitFor();
  expect(cluster.begun.map(({ body }) => body.groups)).toEqual([{ [MARKUP]: 4 }]);
});

test('staff are told while a core cannot be listed', async () => {
  const { page } = await signedIn('board', '#/report');
  // The real answer is up to half a minute old, and the fleet project tests it.
  const failing = [{ core: 'watched', since: iso(0), message: MARKUP }];
  await page.route(/v1\/sync/, (route) => route.fulfill({ json: { failing } }));
  await page.getByRole('link', { name: 'Clusters' }).click();
  const warning = page.getByRole('alert').filter({ hasText: 'The core watched cannot be listed' });
  expect(await warning.textContent()).toContain(MARKUP);
  await page.unroute(/v1\/sync/);
  await warning.waitFor({ state: 'detached' });
});

test('staff create a cluster for a tenant, on a core that takes orders', async () => {
  const { page, button } = await signedIn('staff');
  await button('Create cluster').click();
  expect(await page.getByRole('dialog').getByLabel('Core').getByRole('option').allInnerTexts()).toEqual(['main']);
  await page.getByLabel('Name', { exact: true }).fill('fresh');
  await page.getByRole('dialog').getByLabel('Tenant').fill('zenith');
  await button('Create').click();
  await page.getByRole('heading', { name: 'fresh running' }).waitFor();
  expect((await staff.forTenant('zenith').cluster('fresh')).core).toBe('main');
});

test("an address without a tenant opens the caller's own cluster, and only staff operators adopt or forget", async () => {
  for (const tenant of ['acme', 'zenith']) watched.existing(`${tenant}-2`, up(), { tenant, name: 'blog' });
  await eventually(async () => expect((await staff.read('/v1/counts?prefix=blog')).running).toBe(2));

  const acme = await signedIn('acme', '#/clusters/blog');
  await acme.page.getByText('External id acme-2').waitFor();
  expect(await acme.actions()).toEqual(['Refresh']);
  await acme.page.goto(`${staff.url}/#/tenants/zenith/clusters/blog`);
  await acme.page.getByRole('alert').getByText('may name no other').waitFor();
  await acme.page.getByRole('link', { name: '← Clusters' }).click();
  await acme.page.getByRole('row', { name: /^blog watched running ok 3 of 3/ }).waitFor();
  expect(await acme.actions()).toEqual(['Create cluster']);

  const board = await signedIn('board', '#/clusters/blog');
  await board.page.getByRole('row', { name: /blog zenith watched running ok/ }).waitFor();
  expect(await board.page.getByRole('table').getByRole('link').allInnerTexts()).toEqual(['blog', 'blog']);
  expect(await board.actions()).toEqual([]);
});
