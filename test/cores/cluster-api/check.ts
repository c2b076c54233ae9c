import { expect, onTestFinished, vi } from 'vitest';
import { RIGHTS } from '../../../src/cores/cluster-api/check.js';
import { RBAC } from '../../support/capi-environment.js';
import { call, test } from './context.js';

export function checkTests() {
  test('names what is wrong, and the mend', async ({ tap, site }) => {
    const check = (changes = {}) => site.open(changes).check(call());
    await expect(check({ clusterClass: 'gone' })).rejects.toThrow(/no ClusterClass "gone".*set clusterClass/);
    await expect(check({ workerClass: 'big' })).rejects.toThrow(/Set workerClass to one of: default-worker/);
    await expect(check({ namespace: 'default' })).rejects.toThrow(/may not get clusters.*kubectl apply/);
    tap.before = (request) => (request.url = request.url!.replace('v1beta2', 'v9'));
    await expect(check()).rejects.toThrow(/install Cluster API/);
    await site.logIn({ token: 'wrong' });
    await expect(check()).rejects.toThrow(/401.*Check the credentials/);
  });

  test('prints no warning, though it asks for every right at once', async ({ core }) => {
    const warn = vi.spyOn(process, 'emitWarning');
    onTestFinished(() => warn.mockRestore());
    await core.check(call());
    expect(warn).not.toHaveBeenCalled();
  });

  test('asks for the very rights that the shipped Role grants', () => {
    const { rules } = RBAC.find(({ kind }) => kind === 'Role');
    const granted = rules.map((rule) => ({
      resource: rule.resources.join(),
      verbs: rule.verbs,
      name: rule.resourceNames?.join(),
    }));
    expect(granted).toEqual(RIGHTS);
  });
}
