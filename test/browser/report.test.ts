// The report's page, on a phone.
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { accepted, eventually } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';
import { useBrowser } from './browser.js';

const open = await useBrowser();
const { api, hung } = await useScriptedStack();

test('the page charts what happened, keeps its period and tenant in the address, and gives a CSV', async () => {
  await api.forTenant('acme').provision({ name: 'shop', workers: 1 });
  await hung('stuck', { core: 'error' });
  const late = await hung('late', { core: 'error' });
  await api.until(late.operation, 'error');
  late.cluster.finish();
  accepted(await api.retry(late.operation));
  await eventually(async () =>
    expect((await api.read('/v1/report')).items).toMatchObject([{ timedOut: 2, resynced: 1 }, { succeeded: 1 }]),
  );

  const page = await open(`${api.url}/#/report`, { viewport: { width: 360, height: 740 } });
  const row = (chart: string, name: string) => page.getByRole('region', { name: chart }).getByRole('row', { name });
  await page.getByRole('heading', { name: 'Success rate 67%' }).waitFor();
  await row('Trouble on the way', 'Timed out 2 67%').waitFor();
  await row('What retries did', 'Resynced 1').waitFor();
  await page.getByRole('img', { name: /^Succeeded: 1 before slowing at 1h 12m, .* Timed out: 0/ }).waitFor();
  await page.getByText(/Temporal keeps finished operations for \d+ day/).waitFor();
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);

  await page.getByRole('link', { name: '7 days' }).click();
  await page.locator('[aria-current=true]', { hasText: '7 days' }).waitFor();
  await page.getByLabel('Tenant', { exact: true }).fill('acme');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Success rate 100%' }).waitFor();
  expect(new URL(page.url()).hash).toBe('#/report?since=7d&tenant=acme');
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Download CSV').click()]);
  expect(await text(await download.createReadStream())).toMatch(/^core,kind,total,.*\nmain,provision,1,1,.*\n$/);

  await page.getByLabel('Before (UTC)').fill('2020-01-01');
  await page.getByRole('button', { name: 'Show' }).click();
  await page.getByText('No operation was found in this period.').waitFor();
  await page.reload();
  expect(await page.getByLabel('Before (UTC)').inputValue()).toBe('2020-01-01');

  await page.goto(`${api.url}/#/report?since=soon`);
  await page.getByRole('alert').getByText('since: must be a date').waitFor();
});
