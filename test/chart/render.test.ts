// What the chart renders, and what it refuses.
import { cp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CHART, helm, MONITORING, named, objectsIn, render, scratch, selects, valuesWith } from './helm.js';
import { ENTRYPOINT } from './pod-process.js';

const COMMAND = { type: 'command', start: ['./start.sh'], observe: ['./observe.sh'] };
const SECRET = { name: 'secret', key: 'key' };
const token = (source: object) => ({ tokens: [{ name: 'portal', role: 'operator', ...source }] });
const podOf = (objects, component: string) => named(objects, 'Deployment', `dogwatch-${component}`).spec.template;

describe.concurrent('the chart refuses', () => {
  test.for<[string, object, object, string]>([
    ['no image', { image: {} }, {}, 'image.repository is required'],
    ['a tag in the repository', { image: { repository: 'a.example:5000/b:1' } }, {}, 'belongs in image.tag'],
    ['a tag that is a number', { image: { repository: 'a', tag: 1.1 } }, {}, "'/image/tag': got number, want string"],
    ['no Temporal', { temporal: {} }, {}, 'temporal.address must be the HOST:PORT'],
    ['a URL for Temporal', { temporal: { address: 'https://a:7233' } }, {}, 'with no scheme'],
    ['a mistyped key', { worker: { replica: 3 } }, {}, "'/worker': additional properties 'replica' not allowed"],
    ['a secret as text', { secretEnv: { TOKEN: 'text' } }, {}, "'/secretEnv/TOKEN': got string, want object"],
    ['no config', { config: '' }, {}, 'config is required'],
    ['a config that is a mapping', { config: { speed: 1 } }, {}, "'/config': got object, want string"],
    ['the name of a file as the config', { config: 'dogwatch.yaml' }, {}, 'config is not a YAML mapping'],
    ['a config with no core', {}, { cores: {} }, 'at least one core'],
    ['an empty core', {}, { cores: { main: null } }, 'cores.main must be a mapping'],
    ['a sandbox in each pod', {}, { cores: { demo: { type: 'sandbox' } } }, 'cores.demo is a sandbox'],
    ['an API with no sign-in', {}, { oidc: undefined, tokens: [] }, 'neither tokens nor oidc'],
    ['tokens that are no list', {}, { tokens: { name: 'a' } }, 'tokens must be a list'],
    ['a token as a plain variable', { env: { TOKEN: 'a' } }, token({ tokenEnv: 'TOKEN' }), 'must come from a Secret'],
    [
      "a token in the workers' pods",
      { worker: { secretEnv: { T: SECRET } } },
      token({ tokenEnv: 'T' }),
      'api.secretEnv',
    ],
    ['a token file that is not mounted', {}, token({ tokenFile: '/secrets/a/b' }), 'do not mount the Secret "a"'],
    ['a webhook with no secret', {}, { webhooks: [{ urlEnv: 'URL' }] }, 'webhooks[0].urlEnv names the variable URL'],
    ['a plain API key', { api: { env: { TEMPORAL_API_KEY: 'a' } } }, {}, 'move it from env to secretEnv'],
    ['a second address', { env: { TEMPORAL_ADDRESS: 'a:1' } }, {}, 'Set temporal.address instead'],
    ['a key that is not mounted', { env: { KEY_PATH: '/secrets/tls/tls.key' } }, {}, 'env.KEY_PATH is /secrets/tls'],
    ["a program's missing variable", {}, { cores: { a: { ...COMMAND, env: ['KEY'] } } }, 'which the api pods lack'],
    ['state outside the volume', {}, { cores: { a: { ...COMMAND, stateDir: '/data/../x' } } }, 'must be under /data'],
    ['a file that replaces the config', { files: { 'dogwatch.yaml': '' } }, {}, 'writes dogwatch.yaml itself'],
    ['an Ingress with no host', { ingress: { enabled: true } }, {}, 'ingress.host is required'],
    ['an unknown stage of a restore', { restore: true }, {}, "'/restore': value must be one of"],
    ['rules with no groups', { prometheusRule: { enabled: true, rules: 'a: b' } }, {}, 'with "groups"'],
  ])('%s', async ([, values, config, message], { expect }) => {
    await expect(render(valuesWith(values, config))).rejects.toThrow(message);
  });
});

test("the chart passes Helm's lint, and has the version of the package", async () => {
  await helm(['lint', '--strict', CHART], valuesWith(MONITORING));
  const { version } = JSON.parse(await readFile('package.json', 'utf8'));
  expect(parse(await readFile(join(CHART, 'Chart.yaml'), 'utf8'))).toMatchObject({ version, appVersion: version });
});

test('by default, the pods get no role, no token and no claim, and cannot write to their root file system', async () => {
  const objects = await render(valuesWith());
  const kinds = ['ConfigMap', 'Deployment', 'PodDisruptionBudget', 'Service', 'ServiceAccount'];
  expect(new Set(objects.map(({ kind }) => kind))).toEqual(new Set(kinds));
  for (const component of ['api', 'worker']) {
    const { spec } = podOf(objects, component);
    expect(spec.automountServiceAccountToken).toBe(false);
    expect(spec.containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
    expect(spec.containers[0].args).not.toContain('--allow-anonymous');
  }
});

test('each Service and each disruption budget selects the pods of its own Deployment', async () => {
  const objects = await render(valuesWith({ api: { podLabels: { 'app.kubernetes.io/component': 'worker' } } }));
  const deployments = objects.filter(({ kind }) => kind === 'Deployment');
  for (const { metadata, spec } of objects.filter(({ kind }) => kind !== 'ConfigMap' && kind !== 'ServiceAccount')) {
    const selector = spec.selector.matchLabels ?? spec.selector;
    const selected = deployments.filter((one) => selects(selector, one.spec.template.metadata.labels));
    expect(selected.map((one) => one.metadata.name)).toEqual([metadata.name]);
  }
});

test.for(['a: b\n---\nkind: Secret\n\n', '{{ .Release.Name }} <no value>', `"' # \\ \t é 🐕`, 'no', '1e3', ''])(
  'the text %j stays text',
  async (text) => {
    const config = `${valuesWith().config}# ${JSON.stringify(text)}\nsyncInterval: off\n\n`;
    const api = { env: { TEXT: text }, podAnnotations: { note: text } };
    const values = valuesWith({ config, files: { note: text }, api, service: { annotations: { note: text } } });
    const objects = await render(values);
    expect(named(objects, 'ConfigMap', 'dogwatch-config').data).toEqual({ 'dogwatch.yaml': config, note: text });
    expect(named(objects, 'Service', 'dogwatch-api').metadata.annotations.note).toBe(text);
    expect(podOf(objects, 'api').metadata.annotations.note).toBe(text);
    expect(podOf(objects, 'api').spec.containers[0].env).toContainEqual({ name: 'TEXT', value: text });
  },
);

test('a list or a mapping that is left empty counts as having no entry', async () => {
  const empty = { env: null, secretEnv: null, secretFiles: null };
  const api = { ...empty, allowAnonymous: true, allowHosts: null, podLabels: null, podAnnotations: null };
  const emptied = await render(valuesWith({ ...empty, files: null, api, worker: empty }));
  expect(emptied).toEqual(await render(valuesWith({ api: { allowAnonymous: true } })));
});

test('the kubelet is kept from expanding a variable in a value', async () => {
  const { env } = podOf(await render(valuesWith({ env: { TEXT: '$(HOME) $$' } })), 'worker').spec.containers[0];
  expect(env).toContainEqual({ name: 'TEXT', value: '$$(HOME) $$$$' });
});

test("with a command core, a Temporal worker runs the image's entrypoint, and has time for its programs", async () => {
  const values = valuesWith({ commandCore: { existingClaim: 'mine' } }, { cores: { tofu: COMMAND } });
  const objects = await render(values);
  const { spec } = podOf(objects, 'worker');
  expect(spec.containers[0].command.slice(2)).toEqual(ENTRYPOINT);
  expect(spec.terminationGracePeriodSeconds).toBe(3645);
  expect(spec.volumes).toContainEqual({ name: 'data', persistentVolumeClaim: { claimName: 'mine' } });
  expect(objects.map(({ kind }) => kind)).not.toContain('PersistentVolumeClaim');
});

test.for([
  ['cluster-api-rbac.yaml', 'Role', { namespaces: ['a'] }],
  ['cluster-api-rbac-read-only.yaml', 'Role', { readOnlyNamespaces: ['a'] }],
  ['cluster-api-rbac-read-all.yaml', 'ClusterRole', { readAll: true }],
] as const)('the chart grants the rules of %s', async ([file, kind, clusterApi]) => {
  const rulesIn = (objects) => objects.find((object) => object.kind === kind).rules;
  const shipped = objectsIn(await readFile(join('deploy', file), 'utf8'));
  expect(rulesIn(await render(valuesWith({ clusterApi })))).toEqual(rulesIn(shipped));
});

describe('the alert rules are those of deploy/alerts.yaml', async () => {
  const rules = await readFile('deploy/alerts.yaml', 'utf8');
  const specIn = async (chart: string, changes = {}) => {
    const objects = await render(valuesWith({ prometheusRule: { enabled: true, ...changes } }), { chart });
    return named(objects, 'PrometheusRule', 'dogwatch-alerts').spec;
  };

  test('in a packaged chart', async () => {
    const said = await helm(['package', CHART, '--destination', scratch]);
    expect(await specIn(said.split(': ').at(-1)!)).toEqual(parse(rules));
  });

  test('in a clone without symbolic links, once the file is named', async () => {
    const chart = join(scratch, 'without-links');
    await cp(CHART, chart, { recursive: true });
    await rm(join(chart, 'files/alerts.yaml'));
    await writeFile(join(chart, 'files/alerts.yaml'), '../../alerts.yaml');
    await expect(specIn(chart)).rejects.toThrow('--set-file prometheusRule.rules=deploy/alerts.yaml');
    expect(await specIn(chart, { rules })).toEqual(parse(rules));
  });
});

test('the values in the manual render', async () => {
  const manual = await readFile('docs/operating/kubernetes.md', 'utf8');
  const examples = [...manual.matchAll(/```yaml\n(# values\.yaml.*?)```/gs)].map(([, text]) => parse(text));
  expect(examples.length).toBeGreaterThan(3);
  for (const example of examples) await render(valuesWith(example));
});
