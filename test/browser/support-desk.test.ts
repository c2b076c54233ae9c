// A morning at the support desk, signed in through a real OpenID provider, and what a customer sees of it.
import { expect, test } from 'vitest';
import { accepted, Api, eventually, expectProblem } from '../support/api.js';
import { useBrowser } from './browser.js';
import { useSingleSignOn } from './single-sign-on.js';

const open = await useBrowser();
const { stack, provider, signIn } = await useSingleSignOn({
  accounts: {
    desk: { org: 'provider', role: 'support', email: 'desk@provider.example' },
    customer: { org: 'acme', role: 'operator', email: 'ada@acme.example' },
  },
  tokens: [{ name: 'portal', tenant: '*', role: 'operator', secret: 'portal' }],
  config: { temporalUi: 'https://temporal.example' },
});

// One staff token signs up three tenants that the config has never heard of.
const portal = new Api(stack.http.url, { authorization: 'Bearer portal', 'dogwatch-actor': 'user-1042' });
const [shop] = await Promise.all(
  [
    ['acme', 'shop', 'hang', 'error'],
    ['globex', 'wiki', 'fail', 'failed'],
    ['zenith', 'blog', 'lost-sync', 'error'],
    ['zenith', 'fine', 'ok', 'succeeded'],
  ].map(async ([tenant, name, provision, status]) => {
    const api = portal.forTenant(tenant);
    return api.until(accepted(await api.create({ name, workers: 3, parameters: { sandbox: { provision } } })), status);
  }),
);

async function signedIn(account: string) {
  const page = await open(stack.http.url, {}, [provider.issuer]);
  await signIn(page, account);
  const column = (name: string) => page.getByRole('table', { name: 'Clusters' }).locator(`td.${name} > :first-child`);
  const expectColumn = (name: string, cells: string[]) =>
    eventually(async () => expect((await column(name).allInnerTexts()).sort()).toEqual(cells));
  return { page, expectColumn, button: (name: string | RegExp) => page.getByRole('button', { name }) };
}

test('a customer gets no other tenant, no log, no link and no report, even as an operator', async () => {
  const { page, expectColumn, button } = await signedIn('customer');
  await expectColumn('name', ['shop']);
  expect(await page.locator('body').innerText()).not.toMatch(/globex|zenith|Report|Tenant/);
  await button('Select all that match (1)').waitFor();

  await page.getByRole('link', { name: 'shop' }).click();
  await page.getByRole('heading', { name: 'provision error' }).waitFor();
  await page.getByText('user-1042').waitFor();
  expect(await page.locator('a[href^="http"]').count()).toBe(0);
  expect(await page.locator('body').innerText()).not.toMatch(/\bLog\b|no free address/);

  await page.goto(`${stack.http.url}/#/report`);
  await page.getByText('The report is only for staff.').waitFor();
  await page.goto(`${stack.http.url}/#/tenants/zenith/clusters/blog`);
  await page.getByRole('alert').getByText('may name no other').waitFor();

  const token = await page.evaluate(() => sessionStorage.getItem('dogwatch-token'));
  const api = new Api(stack.http.url, { authorization: `Bearer ${token}` });
  for (const path of ['/v1/report', `/v1/operations/${shop.id}/logs`]) expectProblem(await api.get(path), 403, /staff/);
  expect(JSON.stringify([await api.cluster('shop'), await api.read('/v1/session')])).not.toMatch(/https?:/);
});

test("support finds three tenants' failures, reads a log, retries them all, and sees the outcome and the report", async () => {
  const { page, expectColumn, button } = await signedIn('desk');
  await button('3 need a person').click();
  await expectColumn('tenant', ['acme', 'globex', 'zenith']);
  expect(await button(/Create|Adopt/).count()).toBe(0);

  await page.getByRole('link', { name: 'shop' }).click();
  await page.getByText(/has no free address/).waitFor();
  await page.getByRole('link', { name: 'Open in Temporal' }).waitFor();
  expect(await button(/Scale|Delete|Forget|ubeconfig/).count()).toBe(0);
  await page.getByRole('link', { name: '← Clusters' }).click();

  await button('Select all that match (3)').click();
  await page.getByText('3 operations selected').waitFor();
  await button('Retry selected').click();
  await button('Retry all').click();
  await page
    .getByRole('dialog')
    .getByText(/1 resynced, 2 restarted, (and )?0 refused/)
    .waitFor();
  await button('Close').click();
  await page.getByText('No cluster matches.').waitFor();
  const { events } = await portal.forTenant('acme').until(shop, { attempt: 2 });
  expect(events.find(({ cause }) => cause === 'restarted').by).toBe('desk@provider.example');

  const figures = { total: 4, succeeded: 4, failed: 1, resynced: 1, restarted: 2 };
  await eventually(async () => expect((await portal.read('/v1/report')).items).toMatchObject([figures]));
  await page.getByRole('link', { name: 'Report' }).click();
  const report = page.getByRole('table', { name: 'Report' });
  await report.waitFor();
  const [headings, cells] = await Promise.all(['th', 'td'].map((tag) => report.locator(tag).allTextContents()));
  expect(Object.fromEntries(headings.map((heading, index) => [heading, cells[index]]))).toMatchObject({
    Total: '4',
    Rate: '100%',
    Resynced: '1',
    Restarted: '2',
  });
  await page.getByText(/the report reaches back to/).waitFor();
});
