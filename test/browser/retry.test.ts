// The console of `dogwatch dev`, with no tokens.
import { expect, test } from 'vitest';
import { scratchFolder, startDev } from '../support/dev-process.js';
import { useBrowser } from './browser.js';

const open = await useBrowser();

test('a cluster is created, reaches error, is resynced by Retry, and is scaled and deleted', async () => {
  const dev = await startDev(await scratchFolder(), ['--speed', '600']);
  const page = await open(dev.api);
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const operation = page.getByRole('region', { name: 'Operation' });
  await page.getByText('There are no clusters yet.').waitFor();

  await button('Create cluster').focus();
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor();
  await page.keyboard.type('Shop\n');
  await page.getByRole('alert').getByText('name: must be a DNS label').waitFor();
  await page.getByLabel('Name', { exact: true }).fill('shop');
  await page.getByLabel('Simulated fate').selectOption('lost-sync');
  await button('Create').click();

  await operation.getByText('now', { exact: true }).waitFor();
  await operation.getByText(/^error in \d+s$/).waitFor();
  expect(await button('Retry').count()).toBe(0);
  await operation.getByRole('heading', { name: 'provision error' }).waitFor();
  await button('Retry').press('Enter');
  await operation.getByText('Resynced: the cluster already matched').waitFor();
  await page.getByRole('heading', { name: 'shop running' }).waitFor();
  expect(await button('Retry').count()).toBe(0);
  const causes = await operation.locator('tbody td:last-child').allInnerTexts();
  expect(causes.map((cause) => cause.trim())).toEqual([
    'resynced',
    'timer',
    expect.stringMatching(/^timeout: /),
    'timer',
    'timer',
    'submitted',
  ]);
  const link = page.getByRole('link', { name: 'Open in Temporal' });
  await expect.poll(() => link.getAttribute('href'), { timeout: 30_000 }).toMatch(/user-metadata$/);
  // Temporal's own page may throw or call out, which is not the console's fault, so it gets a context of its own.
  const temporal = await page.context().browser()!.newPage();
  await temporal.route(
    ({ origin }) => origin !== dev.ui,
    (route) => route.abort(),
  );
  await temporal.goto((await link.getAttribute('href'))!);
  await temporal.frameLocator('iframe >> nth=-1').getByText('This operation is over.').waitFor({ timeout: 60_000 });
  await temporal.close();

  await button('Scale…').click();
  await page.getByLabel('Worker nodes').fill('13');
  const deadlines = page.getByRole('table', { name: 'Deadlines' }).locator('td:nth-child(2)');
  await expect.poll(() => deadlines.allInnerTexts(), { timeout: 30_000 }).toEqual(['25 min', '60 min', '105 min']);
  await button('Scale').click();
  await operation.getByRole('heading', { name: 'scale to 13 succeeded' }).waitFor();

  await button('Delete…').click();
  await page.getByLabel('Type its name').fill('shop');
  await button('Delete').click();
  await page.getByText('There is no cluster of this name now.').waitFor();
});
