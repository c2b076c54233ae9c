// Groups and upgrades in the console, on the sandbox.
import { expect, test } from 'vitest';
import { accepted } from '../support/api.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';
import { useBrowser } from './browser.js';

const open = await useBrowser();
const { api } = await useScriptedStack({
  cores: () => ({
    sandbox: {
      type: 'sandbox',
      timeouts: { provision: RESTING.main, upgrade: { slowing: '1200m', pending: '2000m', error: '2000m' } },
      groupTimeouts: { gpu: { slowing: '1000m' } },
    },
  }),
});

async function clusterPage(name: string, fields: object) {
  await api.provision({ name, core: 'sandbox', ...fields });
  const page = await open(`${api.url}/#/clusters/${name}`);
  const dialog = page.getByRole('dialog');
  return {
    page,
    dialog,
    field: (label: string) => dialog.getByLabel(label, { exact: true }),
    button: (name: string) => page.getByRole('button', { name, exact: true }),
    heading: (name: string) => page.getByRole('heading', { name }),
    deadline: (text: string) => dialog.getByRole('table', { name: 'Deadlines' }).getByText(text, { exact: true }),
  };
}

test('a group is added, edited and removed, and an edit sends only what changed', async () => {
  const { page, dialog, field, button, heading, deadline } = await clusterPage('shop', { workers: 2 });
  const sent: object[] = [];
  page.on('request', (request) => request.method() === 'PUT' && sent.push(request.postDataJSON()));
  const parameters = dialog.getByLabel('Parameters');

  await button('Add group…').click();
  await field('Group name').fill('default');
  await button('Add').click();
  await dialog.getByText('The cluster has a group "default" already.').waitFor();
  await field('Group name').fill('gpu');
  await deadline('16h 40m').waitFor();
  await field('Worker nodes').fill('2');
  await field('Max').fill('4');
  await parameters.fill('{"class": "<b>gpu</b>"}');
  await button('Add').click();
  await heading('addition of group gpu succeeded').waitFor();
  await page.getByRole('table', { name: 'Groups' }).getByText('{"class":"<b>gpu</b>"}').waitFor();

  await button('Edit gpu…').click();
  await dialog.getByText('so this adds and removes none').waitFor();
  await parameters.fill('{ "class":"<b>gpu</b>" }');
  expect(await button('Save').isDisabled()).toBe(true);
  await field('Max').fill('8');
  await button('Save').click();
  await heading('change of group gpu succeeded').waitFor();

  await button('Edit gpu…').click();
  await field('Worker nodes').fill('3');
  await dialog.getByText('The group has 2 nodes, so this adds 1.').waitFor();
  await api.until(accepted(await api.scale('shop', { group: 'gpu', workers: 7 })), 'succeeded');
  await button('Save').click();
  await dialog.getByText('is 7, not 2, so nothing was changed').waitFor();
  await dialog.getByText('The group has 7 nodes, so this removes 4.').waitFor();
  await button('Back').click();
  expect(sent).toEqual([
    { workers: 2, min: 0, max: 4, autoscaled: false, parameters: { class: '<b>gpu</b>' }, supersede: false },
    { max: 8, supersede: false },
  ]);

  await button('Remove gpu…').click();
  await dialog.getByText('The core will destroy this group and its 7 worker nodes.').waitFor();
  await field('Type its name to confirm').fill('shop');
  expect(await dialog.locator('input:invalid').count()).toBe(1);
  await field('Type its name to confirm').fill('gpu');
  await button('Remove').click();
  await heading('removal of group gpu succeeded').waitFor();
  await button('Edit gpu…').waitFor({ state: 'detached' });
});

test('an upgrade shows both versions and its progress, bars other orders, and is retried', async () => {
  const fields = { workers: 6, parameters: { sandbox: { upgrade: 'fail' } } };
  const { page, dialog, field, button, heading, deadline } = await clusterPage('old', fields);
  await button('Upgrade…').click();
  await dialog.getByText(/runs v1.34.3\. .* 6 worker nodes/).waitFor();
  await deadline('20h 3m').waitFor();
  await field('Kubernetes version').fill('v1.33.0');
  await button('Upgrade').click();
  await dialog.getByText('v1.33.0 is lower than v1.34.3').waitFor();
  await field('Kubernetes version').fill('v1.35.0');
  await button('Upgrade').click();

  await heading('upgrade to v1.35.0 failed').waitFor();
  await page.getByText('Kubernetes v1.34.3 → v1.35.0').waitFor();
  await page.getByText(/^\d of 6 nodes up to date, control plane \d of 3$/).waitFor();
  expect([await button('Scale…').count(), await button('Add group…').count()]).toEqual([0, 0]);
  await button('Retry').click();
  await heading('upgrade to v1.35.0 succeeded').waitFor();
  await page.getByText('Kubernetes v1.35.0', { exact: true }).waitFor();
});
