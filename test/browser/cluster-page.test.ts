// What a cluster's page shows of its operations, and its dialogs on a slow or lossy network.
import { expect, test } from 'vitest';
import { accepted, Api, eventually } from '../support/api.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';
import { useBrowser } from './browser.js';
import { holdRequests, loseResponses } from './network.js';

const open = await useBrowser();
const { api, core, failed, scaling } = await useScriptedStack({
  cores: () => ({ sandbox: { type: 'sandbox', timeouts: { provision: RESTING.main } } }),
});

async function pageAt(address: string) {
  const page = await open(`${api.url}/#/${address}`);
  return {
    page,
    dialog: page.getByRole('dialog'),
    button: (name: string) => page.getByRole('button', { name, exact: true }),
    history: () => page.getByRole('table', { name: 'Operations' }).getByRole('link').allInnerTexts(),
  };
}

async function simulated(name: string, provision: string, through = api) {
  return accepted(await through.create({ name, workers: 2, core: 'sandbox', parameters: { sandbox: { provision } } }));
}

test("an operation shows each attempt's log, its page at the core, and for whom it was ordered", async () => {
  const portal = new Api(api.url, { 'dogwatch-actor': '<b>linh</b>' });
  const operation = await api.until(await simulated('logged', 'fail', portal), 'failed');
  const { page, button } = await pageAt(`tenants/default/clusters/logged/${operation.id}`);
  const card = page.getByRole('region', { name: 'Operation' });
  await card.getByRole('log', { name: 'Log of attempt 1' }).getByText('ERROR').waitFor();
  await card.getByRole('table', { name: 'Events' }).getByText('for <b>linh</b>').waitFor();
  expect(await card.getByRole('link', { name: 'Open at the core' }).getAttribute('href')).toBe(operation.link);

  await button('Retry').click();
  expect(await card.getByRole('log', { name: 'Log of attempt 2' }).innerText()).not.toContain('ERROR');
  await card.getByLabel('Attempt whose log is shown').selectOption('1');
  await card.getByRole('log', { name: 'Log of attempt 1' }).getByText('ERROR').waitFor();
});

test('a log stays text, follows its end, and holds still while the reader has scrolled up', async () => {
  await simulated('chatty', 'hang');
  const { page, button } = await pageAt('');
  let lines = 100;
  await page.route(/\/logs/, (route) =>
    route.fulfill({ body: Array.from({ length: lines }, (_, index) => `<img src=x> line ${index + 1}\n`).join('') }),
  );
  await page.getByRole('link', { name: 'chatty' }).click();
  const log = page.getByRole('log');
  const toEnd = () => log.evaluate((box) => Math.round(box.scrollHeight - box.clientHeight - box.scrollTop));
  await log.getByText('<img src=x> line 100').waitFor();
  lines = 200;
  await log.getByText('line 200').waitFor();
  expect(await toEnd()).toBe(0);

  await log.evaluate(
    (box) => new Promise((resolve) => (box.addEventListener('scroll', resolve), void (box.scrollTop = 50))),
  );
  lines = 300;
  await button('Show new output').waitFor();
  expect(await log.evaluate((box) => box.scrollTop)).toBe(50);
  await button('Show new output').click();
  await log.getByText('line 300').waitFor();
  expect(await toEnd()).toBe(0);
});

test("another cluster's operation in the address is not found, and the cluster still shows", async () => {
  const { operation } = await failed('other');
  await api.provision({ name: 'mine', workers: 1 });
  for (const id of [operation.id, crypto.randomUUID(), 'abc']) {
    const { page, button, history } = await pageAt(`clusters/mine/${id}`);
    await page.getByText('The operation in the address was not found on this cluster.').waitFor();
    await page.getByRole('heading', { name: 'mine running' }).waitFor();
    await eventually(async () => expect(await history()).toEqual(['provision']));
    expect([await button('Retry').count(), await page.getByText('Log', { exact: true }).count()]).toEqual([0, 0]);
  }
});

test("a reused name shows only its own cluster's history, and marks a link to the earlier one's", async () => {
  const earlier = await api.provision({ name: 'reused', workers: 1 });
  await api.until(accepted(await api.delete('reused')), 'succeeded');
  await api.provision({ name: 'reused', workers: 2 });
  await eventually(async () => expect((await api.read('/v1/operations?cluster=reused')).items).toHaveLength(3));
  const { page, history } = await pageAt('clusters/reused');
  await page.getByRole('heading', { name: 'reused running' }).waitFor();
  expect(await history()).toEqual(['provision']);
  await page.goto(`${api.url}/#/clusters/reused/${earlier.id}`);
  await page.getByText('belongs to an earlier cluster of this name').waitFor();
  await page.getByText(earlier.workflowId).waitFor();
  expect(await history()).toEqual(['provision']);
});

test('the outcome of a create whose dialog was closed is shown, and the page stays where it is', async () => {
  const { page, button } = await pageAt('?name=slow');
  async function createAndLeave(leave: () => Promise<unknown>) {
    const { sent, release } = await holdRequests(page, /v1\/clusters$/, 'POST');
    await button('Create cluster').click();
    await page.getByLabel('Name', { exact: true }).fill('slow');
    await button('Create').click();
    await sent;
    await leave();
    release();
  }
  await createAndLeave(() => page.keyboard.press('Escape'));
  await page.getByRole('alert').getByText('Create slow: The request was accepted.').waitFor();
  await button('Dismiss').click();
  await api.untilCluster('slow', { status: 'running' });
  const refusal = await api.create({ name: 'slow', workers: 3 });
  expect(refusal.status).toBe(409);
  await createAndLeave(() => button('Back').click());
  await page.getByRole('alert').getByText(`Create slow: ${refusal.body.detail}`).waitFor();
  expect(new URL(page.url()).hash).toBe('#/?name=slow');
});

test("someone else's scale that begins while the dialog is open is named, and can be replaced", async () => {
  await api.provision({ name: 'raced', workers: 1 });
  const { page, dialog, button } = await pageAt('clusters/raced');
  await button('Scale…').click();
  await page.getByLabel('Worker nodes').fill('4');
  await dialog.getByText('so this adds 3.').waitFor();
  // The core holds the other scale's start, so the group's size is still what the dialog shows.
  core.cluster('raced').intercept = ({ verb }) => (verb === 'start' ? { status: 503 } : undefined);
  const theirs = accepted(await api.scale('raced', { workers: 8 }));
  await button('Scale').click();
  await dialog.getByText('Confirm again to replace that operation.').waitFor();
  await dialog.getByText('This replaces the running scale to 8.').waitFor();
  expect(await dialog.innerText()).not.toContain('supersede');
  await button('Scale').click();
  await api.until(theirs, 'canceled');
});

test('a scale whose 202 is lost is confirmed again, and gets the operation that it began', async () => {
  await scaling('lossy', 5);
  const { page, dialog, button } = await pageAt('clusters/lossy');
  await button('Scale…').click();
  await page.getByLabel('Worker nodes').fill('7');
  await dialog.getByText('This replaces the running scale to 5.').waitFor();
  const deliver = await loseResponses(page, /\/scale$/);
  await button('Scale').click();
  await dialog.getByRole('alert').getByText('Cannot reach Dogwatch').waitFor();
  await page.locator('h2', { hasText: 'scale to 7' }).waitFor();
  const { operation } = await api.cluster('lossy');
  deliver();
  await button('Scale').click();
  await dialog.waitFor({ state: 'detached' });
  expect((await api.cluster('lossy')).operations.map(({ id }) => id)).toEqual([operation.id]);
});

test('an edit whose 202 is lost does not mistake its own change for that of someone else', async () => {
  await api.until(await simulated('edited', 'ok'), 'succeeded');
  const { page, dialog, button, history } = await pageAt('clusters/edited');
  await button('Edit default…').click();
  await page.getByLabel('Worker nodes').fill('3');
  await dialog.getByText('so this adds 1.').waitFor();
  const deliver = await loseResponses(page, /\/groups\/default$/);
  await button('Save').click();
  await dialog.getByRole('alert').getByText('Cannot reach Dogwatch').waitFor();
  await api.untilCluster('edited', { operations: [], groups: [{ ready: 3 }] });
  deliver();
  await button('Save').click();
  await dialog.waitFor({ state: 'detached' });
  await eventually(async () => expect(await history()).toHaveLength(2));
});

test("a dialog's deadlines come back by themselves after an outage", async () => {
  const { page, dialog, button } = await pageAt('');
  await page.route(/v1\/deadlines/, (route) => route.abort());
  await button('Create cluster').click();
  await dialog.getByRole('alert').waitFor();
  await page.unroute(/v1\/deadlines/);
  await dialog.getByRole('table', { name: 'Deadlines' }).waitFor();
  expect(await dialog.getByRole('alert').count()).toBe(0);
});
