// One file, so that all of these tests share an API server.
import { afterAll, beforeAll, beforeEach, describe } from 'vitest';
import { FEATURES } from '../../src/rule/facts.js';
import { createEnvironment, startManagementCluster } from '../support/capi-environment.js';
import { describeContract } from '../support/contract.js';
import type { KubeServer } from '../support/kube-server.js';
import { adoptedTests } from './cluster-api/adopted.js';
import { callTests } from './cluster-api/calls.js';
import { changeTests } from './cluster-api/changes.js';
import { checkTests } from './cluster-api/check.js';
import { createContext } from './cluster-api/context.js';
import { credentialTests } from './cluster-api/credentials.js';
import { execPluginTests } from './cluster-api/exec-plugins.js';
import { factTests } from './cluster-api/facts.js';
import { groupTests } from './cluster-api/groups.js';
import { identityTests } from './cluster-api/identity.js';
import { kubeconfigTests } from './cluster-api/kubeconfigs.js';
import { listTests } from './cluster-api/list.js';
import { logTests } from './cluster-api/logs.js';
import { parameterTests } from './cluster-api/parameters.js';
import { restartTests } from './cluster-api/restart.js';
import { tokenTests } from './cluster-api/tokens.js';
import { upgradeTests } from './cluster-api/upgrade.js';
import { writeTests } from './cluster-api/writes.js';

let server: KubeServer;
beforeAll(async () => {
  server = await startManagementCluster();
});
afterAll(() => server?.close());

describeContract(
  'cluster-api',
  async () => {
    const environment = await createEnvironment(server);
    return { core: environment.open(), close: environment.capi.run() };
  },
  { features: FEATURES, groupParameters: { class: 'gpu', variables: { disk: 80 } }, upgradeTo: 'v1.35.0' },
);

describe('cluster-api', () => {
  beforeEach(async (context) => Object.assign(context, await createContext(server)).tap.close);

  describe('writes', writeTests);
  describe('tokens', tokenTests);
  describe('a restart', restartTests);
  describe('groups side by side', groupTests);
  describe("a group's parameters", parameterTests);
  describe('a change of groups', changeTests);
  describe('an upgrade', upgradeTests);
  describe('facts', factTests);
  describe('logs', logTests);
  describe('ids', identityTests);
  describe('the list', listTests);
  describe('adopted clusters', adoptedTests);
  describe('calls', callTests);
  describe('credentials', credentialTests);
  describe('a kubeconfig', kubeconfigTests);
  describe('an exec plugin', execPluginTests);
  describe('check', checkTests);
});
