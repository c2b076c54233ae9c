import type { DevServer } from './dev-server.js';

interface Running {
  apiUrl: string;
  temporal: DevServer;
  sandboxUrl?: string;
  metricsUrl: string;
  dataDir: string;
  speed: number;
  hasTokens: boolean;
  /** The default core has clusters already, or takes no order. */
  watchesFleet: boolean;
}

/** Scripts read these lines: a name, two spaces, and its address. */
export function banner(running: Running): string {
  const { apiUrl, temporal, sandboxUrl, metricsUrl, dataDir, speed } = running;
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
    ...firstStep(running),
    '',
  ].join('\n');
}

function firstStep({ apiUrl, hasTokens, watchesFleet }: Running): string[] {
  const how = `in the console, or like this${hasTokens ? ', with one of your tokens in DOGWATCH_TOKEN' : ''}:`;
  if (watchesFleet) return [`See your clusters ${how}`, `  DOGWATCH_URL=${apiUrl} npx dogwatch list`];
  const bearer = hasTokens ? ' -H "authorization: Bearer $DOGWATCH_TOKEN"' : '';
  return [
    `Provision a first cluster ${how}`,
    `  curl ${apiUrl}/v1/clusters${bearer} -H 'content-type: application/json' -d '{"name": "shop", "workers": 3}'`,
  ];
}
