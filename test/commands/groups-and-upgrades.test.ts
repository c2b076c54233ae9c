// Groups and upgrades on the command line, on the real product and the sandbox.
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { eventually } from '../support/api.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';
import { MAIN } from '../support/stack.js';

const { api, core } = await useScriptedStack({
  cores: (url) => ({
    sandbox: { type: 'sandbox', timeouts: { provision: RESTING.main, upgrade: RESTING.main } },
    usual: { type: 'http', url, features: ['groups'], groupTimeouts: { gpu: { slowing: '45m' } } },
  }),
});

function dogwatch(line: string, ...more: string[]) {
  const env = { DOGWATCH_URL: api.url, DOGWATCH_TOKEN: undefined, FORCE_COLOR: undefined };
  return execa(process.execPath, [MAIN, ...line.split(' '), ...more], { env, reject: false });
}
const ending = (exitCode: number, stdout: RegExp) => ({ exitCode, stdout: expect.stringMatching(stdout) });
const refusal = (stderr: string) => ({ exitCode: 1, stderr: expect.stringContaining(stderr) });

describe.concurrent('the command line', () => {
  test('creates a group with parameters, and adds, changes and removes another', async () => {
    await dogwatch('create shop --core sandbox --group web=2 --wait --group-parameters', 'web={"disk": "a=b, c"}');
    expect(
      await dogwatch('group set shop gpu --workers 2 --max 4 --wait --parameters', '{"class": "gpu"}'),
    ).toMatchObject({
      ...ending(0, /addition of group gpu, attempt 1, succeeded; 2 of 2 nodes ready/),
      stderr: 'This adds a new group, with 2 nodes.',
    });
    const changed = await dogwatch('group set shop gpu --max 8 --set disk.size=100 --autoscaled --wait --json');
    const parameters = { class: 'gpu', disk: { size: '100' } };
    expect(JSON.parse(changed.stdout).change).toEqual({
      action: 'change',
      min: 0,
      max: 8,
      autoscaled: true,
      parameters,
    });
    const { stdout } = await dogwatch('status shop');
    expect(stdout).toMatch(/\nweb +2 .* \{"disk":"a=b, c"\}\ngpu +2 +0 +8 .* autoscaled, \{"class":"gpu",/);
    expect(stdout).toMatch(/change of group gpu, attempt 1, succeeded.*Ordered: autoscaled, min 0, max 8, parameters/s);

    const takenBack = await dogwatch('group set shop gpu --no-autoscaled --wait --json');
    expect(JSON.parse(takenBack.stdout).change).toEqual({ action: 'change', min: 0, max: 8 });
    expect(await dogwatch('group remove shop gpu --wait')).toMatchObject({
      ...ending(0, /removal of group gpu, attempt 1, succeeded; 0 nodes left/),
      stderr: 'The group has 2 nodes, so this removes 2.',
    });
    expect((await api.cluster('shop')).groups).toMatchObject([{ name: 'web' }]);
  });

  test('shows an upgrade that has failed, and retries it', async () => {
    await api.provision({ name: 'old', workers: 4, core: 'sandbox', parameters: { sandbox: { upgrade: 'fail' } } });
    expect(await dogwatch('upgrade old v1.35.0 --wait')).toMatchObject({
      ...ending(2, /upgrade to v1.35.0, attempt 1, failed; \d of 4 nodes up to date, control plane \d of 3/),
      stderr: expect.stringMatching(/dogwatch retry old --wait$/),
    });
    expect((await dogwatch('status old')).stdout).toMatch(
      /\nIt runs Kubernetes v1.34.3, and the core is working towards v1.35.0\.\n.*From v1.34.3 to v1.35.0/s,
    );
    await eventually(async () =>
      expect((await dogwatch('list --prefix old')).stdout).toMatch(
        /\nold +failed .* upgrade to v1.35.0 .* v1.34.3 → v1.35.0 /,
      ),
    );
    expect(await dogwatch('retry old --wait')).toMatchObject(
      ending(0, /succeeded; 4 of 4 nodes up to date, control plane 3 of 3/),
    );
  });

  test('says what is wrong with an order, in terms of its flags', async () => {
    await api.provision({ name: 'strict', workers: 2, core: 'sandbox' });
    for (const [line, message] of [
      ['group set strict default', 'Pass --workers, --min, --max'],
      ['group set strict gpu --max 4', '--workers: is required for a new group'],
      ['group remove strict ..', 'must not be empty, "." or ".."'],
      ['upgrade strict v1.30.0', 'v1.30.0 is lower than v1.34.3'],
      ['create odd --workers 1 --group-parameters gpu={}', 'the cluster has no group "gpu"'],
      ['deadlines --kind upgrade --group gpu', '--group is only for --kind scale'],
    ]) {
      expect(await dogwatch(line), line).toMatchObject(refusal(message));
    }
    expect(await api.cluster('strict')).toMatchObject({ status: 'running', operations: [] });
  });

  test("does not let --set drop the parameters that an adopted cluster's group has at its core", async () => {
    const cluster = core.existing('c-1', { ready: true, groups: { web: { ready: 1, total: 1 } } });
    await api.adopt('found', { externalId: 'c-1', core: 'usual' });
    expect(await dogwatch('group set found web --set disk=100')).toMatchObject(
      refusal('Pass all of them with --parameters'),
    );
    expect(cluster.begun).toEqual([]);
  });

  test('prints the deadlines of an upgrade, and of a group that has its own', async () => {
    expect(await dogwatch('deadlines --core usual --kind upgrade --add 10')).toMatchObject(
      ending(0, /^An upgrade of 10 worker nodes:.*35 min +slowing.*55 min +error +125 min/s),
    );
    expect(await dogwatch('deadlines --core usual --group gpu')).toMatchObject(
      ending(0, /to group gpu:.*45 min +slowing/s),
    );
  });
});
