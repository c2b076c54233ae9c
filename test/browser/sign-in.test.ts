// Signing in to the console and out of it, with API tokens and with a real OpenID provider.
import { expect, test } from 'vitest';
import { Api, eventually } from '../support/api.js';
import { useBrowser } from './browser.js';
import { useSingleSignOn } from './single-sign-on.js';

const open = await useBrowser();
const { stack, provider, signIn } = await useSingleSignOn({
  accounts: {
    ada: { org: 'acme', role: 'operator', email: 'ada@acme.example' },
    zed: { org: 'zenith', role: 'viewer', email: 'zed@zenith.example' },
    guest: { email: 'guest@elsewhere.example' },
  },
  tokens: ['acme', 'zenith'].map((tenant) => ({ name: 'portal', tenant, role: 'operator', secret: `of-${tenant}` })),
});
await new Api(stack.http.url, { authorization: 'Bearer of-acme' }).provision({ name: 'merger', workers: 1 });

const openConsole = (address = '') => open(`${stack.http.url}/${address}`, {}, [provider.issuer]);
const stored = (page) => page.evaluate(() => JSON.stringify([{ ...sessionStorage }, { ...localStorage }]));

async function useToken(page, token: string) {
  await page.getByLabel('API token').fill(token);
  await page.keyboard.press('Enter');
}

test('single sign-on comes back to the page that was asked for, and lasts through a reload', async () => {
  const page = await openConsole('#/clusters/merger');
  await signIn(page, 'ada');
  await page.getByRole('heading', { name: 'merger running' }).waitFor();
  expect(page.url()).toBe(`${stack.http.url}/#/clusters/merger`);
  expect(provider.requests.find((path) => path.startsWith('/auth?'))).toContain('code_challenge_method=S256');
  await page.reload();
  await page.getByText('ada@acme.example · operator of acme').waitFor();
});

test.for([
  ['API tokens', (page, name) => useToken(page, name === 'ada' ? 'of-acme' : 'of-zenith')],
  ['single sign-on', signIn],
] as const)("with %s, the next user gets nothing of the last one's, even through Back", async ([, enter]) => {
  const page = await openConsole('#/clusters/merger');
  await enter(page, 'ada');
  await page.getByRole('link', { name: '← Clusters' }).click();
  await page.getByRole('searchbox').fill('merg');
  await page.waitForURL(/merg/);
  await page.getByRole('link', { name: 'merger', exact: true }).click();
  await page.getByRole('heading', { name: 'merger running' }).waitFor();
  await page.getByRole('link', { name: 'Dogwatch' }).click();
  await page.getByRole('link', { name: 'merger', exact: true }).click();
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  expect([page.url(), await page.title(), await stored(page)].join()).not.toMatch(/merg|acme|eyJ/);

  await enter(page, 'zed');
  await page.getByText(/of zenith/).waitFor();
  const entries = await page.evaluate(() => history.length);
  // The first entry is the blank page of a new tab. The issuer's own pages are of no concern here.
  for (let entry = entries; entry > 2; entry--) {
    await page.goBack();
    if (!page.url().startsWith(stack.http.url)) continue;
    await page.getByText('There are no clusters yet.').waitFor();
    const shown = [page.url(), await page.title(), await page.getByRole('searchbox').inputValue()];
    expect([...shown, await page.locator('body').innerText()].join()).not.toMatch(/merg|acme/);
  }
});

test('a wrong token is not kept', async () => {
  const page = await openConsole();
  await useToken(page, 'guess');
  await page.getByText('That token is not known.').waitFor();
  expect([await stored(page), await page.getByLabel('API token').inputValue()].join()).not.toContain('guess');
  await page.reload();
  await page.getByLabel('API token').waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('a sign-in that fails says why, and another can follow', async () => {
  const page = await openConsole('?code=made-up&state=made-up');
  await page.getByRole('alert').getByText('was not begun in this tab').waitFor();
  await page.getByRole('button', { name: 'single sign-on' }).click();
  await page.getByRole('button', { name: 'Deny' }).click();
  await page.getByRole('alert').getByText('The sign-in failed: The user said no.').waitFor();
  await signIn(page, 'guest');
  await page.getByRole('alert').getByText('has no claim "org"').waitFor();

  provider.reconfigure({ jwtAccessTokens: false });
  await signIn(page, 'ada');
  await page.getByRole('alert').getByText('no JWT for the audience "dogwatch"').waitFor();
  provider.reconfigure({ jwtAccessTokens: true });
  await signIn(page, 'ada');
  await page.getByText('operator of acme').waitFor();
});

test('a page that stays open renews its token, and asks for a sign-in when the issuer will not', async () => {
  provider.reconfigure({ ttl: 2 });
  const page = await openConsole('#/clusters/merger');
  await signIn(page, 'ada');
  await eventually(() =>
    expect(provider.grants.filter((grant) => grant === 'refresh_token').length).toBeGreaterThan(1),
  );
  await page.getByRole('heading', { name: 'merger running' }).waitFor();

  provider.reconfigure({ ttl: 3600, renews: false });
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  await page.getByRole('alert').getByText('it has expired').waitFor();
  await page.getByRole('button', { name: 'single sign-on' }).click();
  await page.getByRole('heading', { name: 'merger running' }).waitFor();
});
