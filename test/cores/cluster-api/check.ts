import { expect, onTestFinished, vi } from 'vitest';
import { PERMISSIONS } from '../../../src/cores/cluster-api/check.js';
import { RBAC } from '../../support/capi-environment.js';
import { call, test } from './context.js';

export function checkTests() {
  test('says what is wrong and how to fix it', async ({ tap, environment }) => {
    const check = (changes = {}) => environment.open(changes).check(call());
    await expect(check({ clusterClass: 'gone' })).rejects.toThrow(/no ClusterClass "gone".*set clusterClass/);
    await expect(check({ workerClass: 'big' })).rejects.toThrow(/Set workerClass to one of: default-worker/);
    await expect(check({ namespace: 'default' })).rejects.toThrow(/may not get clusters.*kubectl apply/);
    tap.before = (request) => (request.url = request.url!.replace('v1beta2', 'v9'));
    await expect(check()).rejects.toThrow(/install Cluster API/);
    await environment.logIn({ token: 'wrong' });
    await expect(check()).rejects.toThrow(/401.*Check the credentials/);
  });

  test('prints no warning, though it checks every permission at once', async ({ core }) => {
    const warn = vi.spyOn(process, 'emitWarning');
    onTestFinished(() => warn.mockRestore());
    await core.check(call());
    expect(warn).not.toHaveBeenCalled();
  });

  test('checks only permissions that the shipped Role grants', () => {
    const { rules } = RBAC.find(({ kind }) => kind === 'Role');
    const granted = rules.map((rule) => ({
      resource: rule.resources.join(),
      verbs: rule.verbs,
      name: rule.resourceNames?.join(),
    }));
    expect(granted).toEqual(
      expect.arrayContaining(PERMISSIONS.map((one) => ({ ...one, verbs: expect.arrayContaining(one.verbs) }))),
    );
  });
}
