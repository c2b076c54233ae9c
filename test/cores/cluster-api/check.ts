// What `check` says about access. test/controllers has the cases that need Cluster API's webhooks and class status.
import { mkdtemp, readdir, readFile, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, vi } from 'vitest';
import { TO_CHANGE, TO_CREATE, TO_READ } from '../../../src/cores/cluster-api/check-permissions.js';
import { eventually } from '../../support/api.js';
import { createEnvironment, RBAC } from '../../support/capi-environment.js';
import { readObjects } from '../../support/controllers/manifests.js';
import { pathWith } from '../../support/programs.js';
import { call, type CapiContext, test } from './context.js';

const [FULL, READ_ONLY] = ['deploy/cluster-api-rbac.yaml', 'deploy/cluster-api-rbac-read-only.yaml'];
const READ_ALL = 'deploy/cluster-api-rbac-read-all.yaml';
const READER = { readOnly: true, clusterClass: undefined };

/** Runs the commands in a paragraph of the comment that begins the file, as an operator would. */
async function followComment({ server, environment }: CapiContext, file: string, about: string, other = '') {
  const paragraphs = (await readFile(file, 'utf8')).split('\napiVersion')[0].split('\n#\n');
  const lines = paragraphs.find((text) => text.includes(about))!.match(/(?<=^# {3}).*/gm)!;
  const script = lines.join('\n').replaceAll('NAMESPACE', environment.namespace).replaceAll('OTHER', other);
  const env = { KUBECONFIG: server.adminKubeconfig, KUBECACHEDIR: server.dir, PATH: await pathWith('kubectl') };
  await execa('sh', ['-ec', script], { cwd: 'deploy', env });
}

async function useReadOnlyRole(context: CapiContext) {
  await context.server.kubectl('delete', 'role', 'dogwatch', '--namespace', context.environment.namespace);
  await followComment(context, READ_ONLY, 'They allow no write');
}

/** A change to RBAC takes effect a moment after it is written. */
function untilCheckSays({ environment }: CapiContext, changes: object, answer: string | RegExp) {
  const check = () => environment.open(changes).check(call());
  return eventually(async () => expect(await check().catch(({ message }) => `FAILS: ${message}`)).toMatch(answer));
}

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

  test('has nothing to add under the shipped Role, prints no warning, and creates nothing', async ({ core, capi }) => {
    const warn = vi.spyOn(process, 'emitWarning');
    onTestFinished(() => warn.mockRestore());
    expect(await core.check(call())).toMatch(/\/quick" and all required permissions$/);
    expect(warn).not.toHaveBeenCalled();
    expect(await capi.list('clusters')).toEqual([]);
  });

  test('passes under the Role of 0.1, and says what that turns off', async (context) => {
    const rule = (group: string, resource: string, ...verbs: string[]) => ({
      apiGroups: [group],
      resources: [resource],
      verbs,
    });
    const rules = [
      rule('cluster.x-k8s.io', 'clusters', 'get', 'list', 'create', 'patch', 'delete'),
      rule('cluster.x-k8s.io', 'clusterclasses', 'get'),
      rule('cluster.x-k8s.io', 'machinedeployments', 'list'),
      rule('cluster.x-k8s.io', 'machines', 'list', 'delete'),
      { ...rule('coordination.k8s.io', 'leases', 'get', 'create', 'update'), resourceNames: ['dogwatch-spent-tokens'] },
      rule('', 'secrets', 'get'),
    ];
    const { namespace } = context.environment;
    const role = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}/roles/dogwatch`;
    await context.server.call('PATCH', role, { rules });
    const notes = [
      'list machinepools, so it cannot show MachinePools as groups.',
      'list machinesets, so it cannot say when a preflight check blocks a group, or be sure that a rollout has begun.',
      "list events, so it cannot show Events in an attempt's log.",
      'patch machinedeployments, patch machinepools, so it cannot scale or change a group outside a topology.',
      'delete machinedeployments, delete machinepools, so it cannot remove a group outside a topology.',
    ].map((note) => `In the namespace "${namespace}", Dogwatch may not ${note}`);
    await untilCheckSays(context, {}, `all required permissions. ${notes.join(' ')}`);
  });

  test('with readOnly needs only the read-only Role, looks at no class, and only reads', async (context) => {
    await useReadOnlyRole(context);
    await untilCheckSays(context, {}, /^FAILS: .* may not patch clusters, delete clusters/);
    context.tap.calls.length = 0;
    await untilCheckSays(context, READER, /^Cluster API answers, with all required read permissions\. Dogwatch finds/);
    await untilCheckSays(context, { readOnly: true, clusterClass: 'gone' }, /read permissions\. Dogwatch finds/);
    expect(context.tap.calls.filter((line) => !line.startsWith('GET ') || /classes|secrets/.test(line))).toEqual([]);
  });

  test.for([
    { file: READ_ONLY, changes: READER },
    { file: FULL, changes: {} },
  ])('covers a further namespace once the comment in $file is followed', async ({ file, changes }, context) => {
    const other = (await createEnvironment(context.server)).namespace;
    const config = { ...changes, namespaces: [context.environment.namespace, other] };
    await untilCheckSays(context, config, new RegExp(`^FAILS: In the namespace "${other}".* --filename ${file}`));
    await context.server.kubectl('apply', '--namespace', other, '--filename', file);
    await followComment(context, file, 'each further namespace', other);
    await untilCheckSays(context, config, /^Cluster API answers.* permissions\. Dogwatch finds 0/);
  });

  test('covers all namespaces with the ClusterRole, and says where it cannot write', async (context) => {
    await untilCheckSays(context, { ...READER, namespaces: '*' }, /^FAILS: In all namespaces.* takes a ClusterRole/);
    const lister = context.environment.open({ ...READER, namespaces: '*' });
    await expect(lister.list!(call())).rejects.toThrow(/403.* takes a ClusterRole/);
    await followComment(context, READ_ALL, 'A login that');
    await followComment(context, READ_ALL, 'another namespace');
    await untilCheckSays(context, { ...READER, namespaces: '*' }, /read permissions\. Dogwatch finds/);
    await untilCheckSays(
      context,
      { namespaces: '*' },
      /to read and to create\. Orders and kubeconfigs work only in namespaces that have the full Role/,
    );
    await untilCheckSays(
      context,
      { namespaces: '*', clusterClass: undefined, discover: true },
      /^Cluster API answers, with the permissions to read\. Orders .* creates no clusters/,
    );
    await context.provision({ a: 1 });
    const namespaces = [context.environment.namespace, 'teama'];
    await untilCheckSays(context, { ...READER, namespaces }, /finds 1 Cluster\. There is none in "teama"/);
  });

  test('passes with the read-only login that the docs make, which is not written without a token', async (context) => {
    const { server, environment } = context;
    const cwd = await mkdtemp(join(server.dir, 'login-'));
    await symlink(resolve('deploy'), join(cwd, 'deploy'));
    const env = { KUBECONFIG: server.adminKubeconfig, KUBECACHEDIR: server.dir, PATH: await pathWith('kubectl') };
    const script = ['deploy/cluster-api-kubeconfig.sh'];
    await expect(execa('sh', script, { cwd, env: { ...env, NAMESPACE: 'absent' } })).rejects.toThrow(/not found/);
    expect(await readdir(cwd)).toEqual(['deploy']);

    const page = await readFile('docs/cores/cluster-api.md', 'utf8');
    await execa('sh', ['-c', /# A read-only login\n[^]*?```sh\n([^]*?)```/.exec(page)![1]], { cwd, env });
    const kubeconfig = `~/${relative(homedir(), join(cwd, 'mgmt.yaml'))}`;
    const core = environment.open({ ...READER, namespaces: '*', kubeconfig });
    await eventually(async () => expect(await core.check(call())).toMatch(/all required read permissions/));
  });

  test('fails for a class whose variables are not ready, or whose change nobody reconciles', async ({ core, capi }) => {
    await capi.call('PATCH', 'clusterclasses/quick', { spec: { controlPlane: { templateRef: { name: 'other' } } } });
    await expect(core.check(call())).rejects.toThrow(/has not been reconciled. Check that Cluster API's core manager/);
    const [condition] = (await capi.call('GET', 'clusterclasses/quick')).status.conditions;
    const conditions = [{ ...condition, status: 'False', message: 'VariableDiscovery failed' }];
    await capi.call('PATCH', 'clusterclasses/quick/status', { status: { conditions } });
    await expect(core.check(call())).rejects.toThrow(/variables that are not ready: VariableDiscovery failed/);
  });

  test('passes if it may not read a class in another namespace, and says so', async ({ environment }) => {
    const answer = await environment.open({ classNamespace: 'default' }).check(call());
    expect(answer).toMatch(/"default\/quick".* may not get clusterclasses, so the class is not checked/);
  });

  test('checks the permissions that the shipped Roles grant', async () => {
    const granted = (objects: any[]) =>
      objects
        .find(({ kind }) => kind === 'Role' || kind === 'ClusterRole')
        .rules.flatMap(({ resources, verbs, resourceNames: [name] = [] }) =>
          resources.flatMap((resource) => verbs.map((verb) => `${verb} ${resource} ${name}`)),
        )
        .sort();
    const checked = (list: any[]) => list.map(({ verb, resource, name }) => `${verb} ${resource} ${name}`).sort();
    expect(granted(await readObjects(READ_ONLY))).toEqual(checked(TO_READ));
    expect(granted(await readObjects(READ_ALL))).toEqual(checked(TO_READ));
    const forEvenSize = { verb: 'get', resource: 'kubeadmcontrolplanetemplates' };
    expect(granted(RBAC)).toEqual(checked([...TO_READ, ...TO_CHANGE, ...TO_CREATE, forEvenSize]));
  });
}
