// What the console says about a cluster is what the core has, and what a confirmed dialog does.
import { expect, test } from 'vitest';
import { accepted, eventually } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';
import { useBrowser } from './browser.js';

const open = await useBrowser();
const { api, core, hung } = await useScriptedStack({
  // Only the console's own reads can find a change to an idle cluster.
  config: { syncInterval: 'off' },
  cores: (url) => ({
    usual: { type: 'http', url, timeouts: { scale: { slowing: '10m', pending: '20m', error: '30m' } } },
    concurrent: { type: 'http', url, features: ['concurrent-groups'] },
  }),
});

async function clusterPage(name: string) {
  const page = await open(`${api.url}/#/clusters/${name}`);
  return {
    page,
    dialog: page.getByRole('dialog'),
    size: page.getByLabel('Worker nodes'),
    button: (name: string) => page.getByRole('button', { name, exact: true }),
    card: (title: string) => page.getByRole('region', { name: `Operation: ${title}` }),
  };
}

async function running(name: string, workers: number, fields: object = {}) {
  await api.provision({ name, workers, ...fields });
  return core.cluster(name);
}

/** A cluster whose `web` is idle, and whose `gpu` hangs on its way from 3 to 6. */
async function scalingGpu(name: string, coreName: string) {
  const groups = [
    { name: 'web', workers: 10 },
    { name: 'gpu', workers: 3 },
  ];
  await api.provision({ name, groups, core: coreName });
  const cluster = core.cluster(name, { hangs: true, reports: ['failures'] });
  const operation = accepted(await api.scale(name, { group: 'gpu', workers: 6 }));
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  return { cluster, operation };
}

const lastJob = (name: string) => core.cluster(name).starts.at(-1)!;

test('a scale from 3 to 13 that is stuck at 10 ready shows its real size, and that 6 removes nodes', async () => {
  const cluster = await running('stuck', 3);
  cluster.hangs = true;
  accepted(await api.scale('stuck', { workers: 13 }));
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  cluster.resize('default', 13, { ready: 10 });
  const { dialog, size, button, card } = await clusterPage('stuck');
  await button('Scale…').click();
  await size.fill('6');
  await dialog.getByText('The group has 13 nodes, 10 of them ready, so this removes 7.').waitFor();
  await dialog.getByText('This replaces the running scale to 13.').waitFor();
  cluster.hangs = false;
  await button('Scale').click();
  await card('scale to 6').getByRole('heading', { name: 'succeeded' }).waitFor();
  await card('scale to 13').waitFor({ state: 'detached' });
});

test('a scale from 13 to 0 says that it removes 13, and looks dangerous', async () => {
  await running('emptied', 13);
  const { dialog, size, button } = await clusterPage('emptied');
  await button('Scale…').click();
  await size.fill('14');
  expect(await dialog.getByText('so this adds 1.').getAttribute('data-status')).toBeNull();
  expect(await button('Scale').getAttribute('class')).toBe('primary');
  await size.fill('0');
  expect(await dialog.getByText('so this removes 13.').getAttribute('data-status')).toBe('error');
  expect(await button('Scale').getAttribute('class')).toBe('danger');
});

test('the scale dialog opens on the stuck group, and names what it replaces', async () => {
  const { cluster, operation } = await scalingGpu('render', 'main');
  cluster.fail();
  await api.until(operation, 'failed');
  const { dialog, size, button, card } = await clusterPage('render');
  await card('scale of gpu to 6').getByRole('button', { name: 'Retry' }).waitFor();
  await button('Scale…').click();
  await dialog.getByText('This replaces the stuck scale of gpu to 6.').waitFor();
  expect(await dialog.getByLabel('Group').inputValue()).toBe('gpu');
  await size.fill('4');
  await button('Scale').click();
  await eventually(() => expect(lastJob('render').groups).toEqual({ gpu: 4 }));
});

test("the scale dialog says when it cancels another group's scale, and then does", async () => {
  const { operation } = await scalingGpu('serial', 'main');
  const { dialog, size, button } = await clusterPage('serial');
  await button('Scale…').click();
  await dialog.getByLabel('Group').selectOption('web');
  await dialog.getByText('This cancels the running scale of gpu to 6, because this core works on one').waitFor();
  await size.fill('11');
  await button('Scale').click();
  await api.until(operation, 'canceled');
});

test('every unfinished operation has its own card and buttons, and keeps its outcome in sight', async () => {
  const { cluster, operation } = await scalingGpu('both', 'concurrent');
  const { page, dialog, size, button, card } = await clusterPage('both');
  await button('Scale…').click();
  await dialog.getByLabel('Group').selectOption('web');
  await size.fill('12');
  await dialog.getByText('so this adds 2.').waitFor();
  expect(await dialog.innerText()).not.toContain('gpu to 6');
  await button('Scale').click();
  const [web, gpu] = [card('scale of web to 12'), card('scale of gpu to 6')];
  await web.getByRole('heading', { name: 'processing' }).waitFor();

  cluster.fail('quota', 'No GPU is left.', cluster.tokenOn('gpu'));
  await api.until(operation, 'failed');
  await page.reload();
  await page.getByRole('heading', { name: 'both failed' }).waitFor();
  expect(await web.getByRole('button').allInnerTexts()).toEqual(['Cancel…']);
  cluster.resize('gpu', 6);
  await gpu.getByRole('button', { name: 'Retry' }).click();
  await page.getByRole('heading', { name: 'both running' }).waitFor();
  await gpu.getByText('Resynced').first().waitFor();
  await gpu.getByRole('table', { name: 'Events' }).getByText('quota: No GPU is left.').waitFor();
  await web.getByRole('heading', { name: 'processing' }).waitFor();
});

test('the scale dialog reads the core as it opens, and its deadlines count from the ready nodes', async () => {
  const cluster = await running('shrunk', 20, { core: 'usual' });
  cluster.resize('default', 4, { ready: 2 });
  const { dialog, size, button } = await clusterPage('shrunk');
  await button('Scale…').click();
  await dialog.getByText('The group has 4 nodes').waitFor();
  expect(await size.inputValue()).toBe('4');
  await size.fill('22');
  const deadlines = dialog.getByRole('table', { name: 'Deadlines' }).locator('td:nth-child(2)');
  await eventually(async () => expect(await deadlines.allInnerTexts()).toEqual(['55 min', '120 min', '195 min']));
});

test('a group that is resized while the dialog is open is not scaled until the user has seen that', async () => {
  const cluster = await running('moved', 5);
  const { dialog, size, button, card } = await clusterPage('moved');
  await button('Scale…').click();
  await size.fill('6');
  await dialog.getByText('so this adds 1.').waitFor();
  cluster.resize('default', 20);
  await button('Scale').click();
  await dialog.getByRole('alert').getByText('is 20, not 5').waitFor();
  await dialog.getByText('The group has 20 nodes, so this removes 14.').waitFor();
  expect(cluster.begun).toHaveLength(1);
  await button('Scale').click();
  await card('scale to 6').getByRole('heading', { name: 'succeeded' }).waitFor();
});

test('both dialogs say when the core cannot be read, and no scale is started from the old counts', async () => {
  const cluster = await running('dark', 5);
  cluster.intercept = () => ({ status: 502 });
  const { dialog, size, button } = await clusterPage('dark');
  await button('Delete…').click();
  await dialog.getByText('The core could not be read. These counts are from').waitFor();
  await button('Back').click();
  await button('Scale…').click();
  await dialog.getByText('The core could not be read. These counts are from').waitFor();
  await size.fill('6');
  await button('Scale').click();
  await dialog.getByRole('alert').waitFor();
  expect((await api.cluster('dark')).operations).toEqual([]);

  cluster.intercept = undefined;
  cluster.resize('default', 8);
  await button('Read again').click();
  await dialog.getByText('The group has 8 nodes, so this removes 2.').waitFor();
});

test('the delete dialog counts the machines of a stuck provision, and a delete leaves no action', async () => {
  const { cluster } = await hung('half');
  cluster.resize('default', 3, { ready: 2 });
  const { page, dialog, button } = await clusterPage('half');
  await button('Delete…').click();
  expect(await button('Scale…').count()).toBe(0);
  await dialog.getByText('its 3 worker nodes. Its unfinished provision is stopped first.').waitFor();
  await page.getByLabel('Type its name').fill('half');
  await button('Delete').click();
  await page.getByRole('heading', { name: 'half deleting' }).waitFor();
  await dialog.waitFor({ state: 'detached' });
  expect(await page.getByRole('button').allInnerTexts()).toEqual(['Refresh', 'Forget…', 'Cancel…']);
});

test('a provision of 50 that stays at 49 ready can be kept at 49', async () => {
  const { cluster, operation } = await hung('almost', { workers: 50 });
  cluster.resize('default', 50, { ready: 49 });
  cluster.fail();
  await api.until(operation, 'failed');
  const { page, dialog, size, button } = await clusterPage('almost');
  await button('Keep what is ready…').click();
  await dialog.getByText('This replaces the stuck provision with a provision at this size.').waitFor();
  expect(await size.inputValue()).toBe('49');
  cluster.hangs = false;
  await button('Scale').click();
  await page.getByRole('heading', { name: 'almost running' }).waitFor();
  await page.getByRole('region', { name: 'Health' }).getByText('49 of 49 nodes ready').waitFor();
});

test('a cancel says that the attempt is still stopping, for as long as the core refuses the stop', async () => {
  const { cluster } = await scalingGpu('stubborn', 'concurrent');
  accepted(await api.scale('stubborn', { group: 'web', workers: 12 }));
  cluster.intercept = ({ verb }) => (verb === 'stop' ? { status: 502 } : undefined);
  const { page, dialog, button, card } = await clusterPage('stubborn');
  await card('scale of gpu to 6').getByRole('button', { name: 'Cancel…' }).click();
  await dialog.getByText('The core is asked to stop the attempt').waitFor();
  await button('Cancel operation').click();
  const stopping = card('scale of gpu to 6').getByText('The attempt is still stopping');
  await stopping.waitFor();
  await page.reload();
  await stopping.waitFor();
  cluster.intercept = undefined;
  await stopping.waitFor({ state: 'detached' });
  expect(cluster.isStopped(cluster.tokenOn('gpu'))).toBe(true);
});

test('Refresh finds a cluster broken or deleted at the core, and the fleet page flags both', async () => {
  const [broken, gone] = [await running('idle-broken', 5), await running('idle-gone', 5)];
  broken.resize('default', 8, { ready: 6 });
  gone.change({ cluster: null });
  const { page, button } = await clusterPage('idle-broken');
  const health = page.getByRole('region', { name: 'Health' });
  await health.getByText('5 of 5 nodes ready').waitFor();
  await button('Refresh').click();
  await health.getByText('degraded').waitFor();
  expect(await health.locator('time').getAttribute('datetime')).toBe((await api.cluster('idle-broken')).observedAt);
  const cells = await page.getByRole('table', { name: 'Groups' }).getByRole('cell').allInnerTexts();
  expect(cells.map((cell) => cell.trim())).toEqual(['default', '6', '8', '–', '0', '5000']);

  await page.goto(`${api.url}/#/clusters/idle-gone`);
  await page.getByRole('heading', { name: 'idle-gone' }).waitFor();
  await button('Refresh').click();
  await health.getByText('The core has no such cluster.').waitFor();

  await page.getByRole('link', { name: '← Clusters' }).click();
  await page
    .getByRole('row', { name: /idle-broken default main running degraded 6 of 8 nodes ready read at/ })
    .waitFor();
  await page.getByRole('row', { name: /idle-gone default main running missing no nodes/ }).waitFor();
});

test('the create dialog takes several groups', async () => {
  const page = await open(api.url);
  await page.getByRole('button', { name: 'Create cluster' }).click();
  await page.getByLabel('Name', { exact: true }).fill('trio');
  for (const [index, name] of ['db', 'gpu'].entries()) {
    await page.getByRole('button', { name: 'Add a group' }).click();
    const row = page.getByRole('group', { name: `Group ${index + 2}` });
    await row.getByLabel('Group name').fill(name);
    await row.getByLabel('Worker nodes').fill(String(index + 4));
  }
  await page.getByRole('group', { name: 'Group 1' }).getByRole('button', { name: 'Remove' }).click();
  await page.getByRole('button', { name: 'Create', exact: true }).click();
  await page.getByRole('heading', { name: 'trio running' }).waitFor();
  expect(lastJob('trio').groups).toEqual({ db: 4, gpu: 5 });
});
