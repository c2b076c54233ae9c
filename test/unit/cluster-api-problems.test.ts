// The API answers a core's permanent errors with a 4xx, which no client resends.
import { expect, test } from 'vitest';
import { ROUTES } from '../../src/api/routes.js';
import { explainDenial } from '../../src/cores/cluster-api/access.js';
import { clusterApiSchema } from '../../src/cores/cluster-api/config.js';
import { clusterApiCore } from '../../src/cores/cluster-api/core.js';
import { AmbiguousId } from '../../src/cores/core.js';
import { KubeError } from '../../src/cores/kubernetes/client.js';
import { withRedaction } from '../../src/cores/redaction.js';

const config = clusterApiSchema.parse({ type: 'cluster-api', kubeconfig: 'absent.yaml', discover: true });

/** The service can only read a cluster, so a route that made a record would fail with another error. */
async function send(id: string, methods: object = {}) {
  const core = withRedaction({ ...clusterApiCore(config, { baseDir: '/' }), ...methods });
  const service = { cluster: () => Promise.resolve({ id: 'a/shop', core: 'capi' }) };
  const input = { params: { name: 'shop' }, query: {}, headers: {}, body: { name: 'shop', externalId: 'shop' } };
  const context: any = { service, cores: new Map([['capi', core]]), caller: { tenant: 'a' } };
  return await ROUTES.find((route) => route.id === id)!.handle(input, context);
}

const problem = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

test('a create on a core without a class is invalid', async () => {
  await expect(send('createCluster')).rejects.toMatchObject(problem('invalid', /"capi".*clusterClass/));
});

test('adopting by an ambiguous name is invalid', async () => {
  const identify = () => Promise.reject(new AmbiguousId('Several namespaces'));
  await expect(send('adoptCluster', { identify })).rejects.toMatchObject(problem('invalid', /Several/));
});

test.each([
  ['adoptCluster', 'identify'],
  ['getKubeconfig', 'kubeconfig'],
])("%s is unavailable unless the API server itself denies the core's login", async (id, method) => {
  const failing = (code: number, reason?: string) =>
    send(id, { [method]: () => Promise.reject(new KubeError(code, { reason })).catch(explainDenial('a', config)) });
  await expect(failing(403, 'Forbidden')).rejects.toMatchObject(problem('not-found', /403.*kubectl apply/));
  await expect(failing(403)).rejects.toMatchObject(problem('unavailable', /403/));
  await expect(failing(500)).rejects.toMatchObject(problem('unavailable', /500/));
});
