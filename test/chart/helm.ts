// Runs Helm on the chart.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { findProgram } from '../support/programs.js';

export const CHART = 'deploy/chart';

const program = await findProgram('helm');
export const scratch = await mkdtemp(join(tmpdir(), 'dogwatch-chart-'));
afterAll(() => rm(scratch, { recursive: true, force: true }));

/** Helm gets none of the developer's settings, so it reaches no cluster but the one that `--kubeconfig` names. */
export async function helm(args: string[], values?: object) {
  const all = values ? [...args, '--values', '-'] : args;
  const options = { env: { HOME: scratch }, extendEnv: false, input: values && JSON.stringify(values) };
  const { failed, stdout, stderr } = await execa(program, all, { ...options, reject: false });
  if (failed) throw new Error(stderr);
  return stdout;
}

/** The least that the chart accepts, with these changes to the values and to the config. */
export function valuesWith(values: object = {}, config: object = {}) {
  return {
    image: { repository: 'registry.example/dogwatch' },
    temporal: { address: 'temporal.example:7233' },
    config: stringify({
      cores: { main: { type: 'http', url: 'https://core.example' } },
      oidc: { issuer: 'https://sso.example', audience: 'dogwatch' },
      ...config,
    }),
    ...values,
  };
}

export const MONITORING = {
  serviceMonitor: { enabled: true },
  prometheusRule: { enabled: true },
  dashboard: { enabled: true },
};

/** Kubernetes reads YAML 1.1, in which `on` and `no` are booleans. */
export function objectsIn(text: string): any[] {
  return parseAllDocuments(text, { version: '1.1' }).flatMap((document) => document.toJS() ?? []);
}

export async function render(values: object, { release = 'dogwatch', namespace = 'ops', chart = CHART } = {}) {
  return objectsIn(await helm(['template', release, chart, '--namespace', namespace], values));
}

export function named(objects: any[], kind: string, name: string) {
  const found = objects.find((object) => object.kind === kind && object.metadata.name === name);
  if (!found) throw new Error(`There is no ${kind} ${name}.`);
  return found;
}

export function selects(selector: object, labels: object): boolean {
  return Object.entries(selector).every(([key, value]) => labels[key] === value);
}
