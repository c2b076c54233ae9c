// An HTTP client that holds every answer to the server's own OpenAPI document.
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect, vi } from 'vitest';

export interface Reply {
  status: number;
  headers: Headers;
  body: any;
}

export interface Sending {
  /** Sent as JSON. */
  json?: unknown;
  /** Sent as it is. */
  body?: string | Uint8Array;
  headers?: Record<string, string>;
}

/** Repeats a check until it stops throwing. The limit is for a loaded machine; no test should come near it. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 60_000): Promise<T> {
  return vi.waitFor(check, { timeout, interval: 150 });
}

/** An operation's events, each as "status/cause". */
export function story(operation): string[] {
  return operation.events.map(({ status, cause }) => `${status}/${cause}`);
}

export function accepted(reply: Reply) {
  expect(reply.status, JSON.stringify(reply.body)).toBe(202);
  return reply.body;
}

export function expectProblem(reply: Reply, status: number, detail: string | RegExp = /./) {
  expect(reply.status, JSON.stringify(reply.body)).toBe(status);
  expect(reply.headers.get('content-type')).toMatch(/^application\/problem\+json/);
  expect(reply.body).toMatchObject({ status, detail: expect.stringMatching(detail) });
}

export class Api {
  private contract?: { document: any; ajv: Ajv2020 };

  /** `headers` go with every request. An API of an earlier release passes on fields that its document lacks. */
  constructor(
    readonly url: string,
    private readonly headers: Record<string, string> = {},
    private readonly options: { earlierRelease?: boolean } = {},
  ) {}

  /** The same caller, naming a tenant in every request. */
  forTenant(tenant: string) {
    return new Api(this.url, { ...this.headers, 'dogwatch-tenant': tenant }, this.options);
  }

  async send(method: string, path: string, { json, body, headers }: Sending = {}): Promise<Reply> {
    const response = await fetch(this.url + path, {
      method,
      headers: { ...(json !== undefined && { 'content-type': 'application/json' }), ...this.headers, ...headers },
      body: json === undefined ? body : JSON.stringify(json),
    });
    const text = await response.text();
    const isJson = text && response.headers.get('content-type')?.includes('json');
    const reply = { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
    await this.conform(method.toLowerCase(), path, reply);
    return reply;
  }

  get = (path: string) => this.send('GET', path);
  create = (json, key?: string) => this.send('POST', '/v1/clusters', { json, headers: keyed(key) });
  scale = (name, json, key?: string) => this.send('POST', `/v1/clusters/${name}/scale`, { json, headers: keyed(key) });
  setGroup = (name, group, json, key?: string) =>
    this.send('PUT', groupPath(name, group), { json, headers: keyed(key) });
  removeGroup = (name, group, { supersede = false, key }: { supersede?: boolean; key?: string } = {}) =>
    this.send('DELETE', groupPath(name, group) + (supersede ? '?supersede=true' : ''), { headers: keyed(key) });
  upgrade = (name, json, key?: string) =>
    this.send('POST', `/v1/clusters/${name}/upgrade`, { json, headers: keyed(key) });
  delete = (name, key?: string) => this.send('DELETE', `/v1/clusters/${name}`, { headers: keyed(key) });
  retry = ({ id }, json?) => this.send('POST', `/v1/operations/${id}/retry`, { json });
  cancel = ({ id }) => this.send('POST', `/v1/operations/${id}/cancel`);
  adopt = (name, json) => this.send('POST', `/v1/clusters/${name}/adopt`, { json });
  forget = (name) => this.send('POST', `/v1/clusters/${name}/forget`);
  refresh = (name) => this.send('POST', `/v1/clusters/${name}/refresh`);
  cluster = (name) => this.read(`/v1/clusters/${name}`);
  operation = ({ id }) => this.read(`/v1/operations/${id}`);

  async read(path: string) {
    const { status, body } = await this.get(path);
    expect(status, JSON.stringify(body)).toBe(200);
    return body;
  }

  /** Waits until the operation has this status, or these fields. */
  until(operation, wanted: string | object) {
    return eventually(async () => {
      const now = await this.operation(operation);
      expect(now, JSON.stringify(now)).toMatchObject(typeof wanted === 'string' ? { status: wanted } : wanted);
      return now;
    });
  }

  /** Waits until the cluster has these fields. */
  untilCluster(name: string, wanted: object) {
    return eventually(async () => {
      const now = await this.cluster(name);
      expect(now, JSON.stringify(now)).toMatchObject(wanted);
      return now;
    });
  }

  /** Creates a cluster and waits until it runs. */
  async provision(json) {
    return this.until(accepted(await this.create(json)), 'succeeded');
  }

  private async conform(method: string, url: string, { status, headers, body }: Reply) {
    const { document, ajv } = (this.contract ??= await this.loadContract());
    const fits = (template: string) => new RegExp(`^${template.replaceAll(/\{\w+\}/g, '[^/?]+')}(\\?|$)`).test(url);
    const route = document.paths[Object.keys(document.paths).find(fits) ?? '']?.[method];
    if (!route) return;
    const promised = route.responses[status];
    if (promised && !promised.content) return expect([body, headers.get('content-type')]).toEqual(['', null]);
    const type = headers.get('content-type')?.split(';')[0] ?? 'no content';
    const schema = promised?.content[type]?.schema;
    expect(schema, `the document lists ${status} ${type} for ${route.operationId}`).toBeDefined();
    for (const name of Object.keys(promised.headers ?? {})) expect(headers.get(name), name).toBeTruthy();
    ajv.validate(schema.$ref ? `api${schema.$ref}` : schema, body);
    expect(ajv.errors, `${route.operationId} answered ${JSON.stringify(body)}`).toBeNull();
  }

  /** The document leaves room for new fields. Here it is closed, so that an undocumented field fails. */
  private async loadContract() {
    const text = await (await fetch(`${this.url}/openapi.json`, { headers: this.headers })).text();
    const document = JSON.parse(text, (_key, value) =>
      value?.type === 'object' && value.properties && !this.options.earlierRelease
        ? { additionalProperties: false, ...value }
        : value,
    );
    const ajv = new Ajv2020({ strict: false });
    addFormats(ajv);
    return { document, ajv: ajv.addSchema(document, 'api') };
  }
}

function groupPath(name: string, group: string): string {
  return `/v1/clusters/${name}/groups/${encodeURIComponent(group)}`;
}

function keyed(key?: string): Record<string, string> {
  return key === undefined ? {} : { 'idempotency-key': key };
}
