import type { DevServer } from './dev-server.js';

interface Running {
  apiUrl: string;
  temporal: DevServer;
  sandboxUrl?: string;
  metricsUrl: string;
  dataDir: string;
  speed: number;
  hasTokens: boolean;
}

/** Scripts read these lines: a name, two spaces, and its address. */
export function banner({ apiUrl, temporal, sandboxUrl, metricsUrl, dataDir, speed, hasTokens }: Running): string {
  const bearer = hasTokens ? ' -H "authorization: Bearer $DOGWATCH_TOKEN"' : '';
  return [
    `Dogwatch is ready${speed === 1 ? '' : `, at ${speed} times real speed`}. Ctrl-C stops it.`,
    '',
    `Console  ${apiUrl}`,
    `API  ${apiUrl}`,
    `Temporal UI  ${temporal.uiUrl}`,
    `Temporal  ${temporal.address}`,
    ...(sandboxUrl ? [`Sandbox  ${sandboxUrl}  (simulates clusters; it makes no real one)`] : []),
    `Metrics  ${metricsUrl}`,
    `Data  ${dataDir}`,
    '',
    `Provision a first cluster in the console, or like this${hasTokens ? ', with one of your tokens in DOGWATCH_TOKEN' : ''}:`,
    `  curl ${apiUrl}/v1/clusters${bearer} -H 'content-type: application/json' -d '{"name": "shop", "workers": 3}'`,
    '',
  ].join('\n');
}
