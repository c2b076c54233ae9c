// A set of recorded histories is one file, because they differ so little that together they compress well.
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import proto from '@temporalio/proto';
import { KIND_RULES, KINDS } from '../../src/rule/kinds.js';
import { CAUSES, CLUSTER_STATUSES, STATUSES } from '../../src/rule/status.js';
import { ABSENT, ATTRIBUTES } from '../../src/workflows/definitions/names.js';
import * as workflows from '../../src/workflows/index.js';

export interface Fixture {
  name: string;
  workflowId: string;
  /** In protobufjs's JSON. The SDK's historyToJSON throws when npm has installed protobufjs more than once. */
  history: { events: any[] };
}

const { History } = proto.temporal.api.history.v1;
const FOLDER = join(import.meta.dirname, '../histories');

export async function readFixtures(): Promise<Fixture[]> {
  const files = (await readdir(FOLDER)).filter((file) => file.endsWith('.json.br'));
  const sets = files.map(async (file) => {
    const set: Fixture[] = JSON.parse(brotliDecompressSync(await readFile(join(FOLDER, file))).toString());
    return set.map((fixture) => ({ ...fixture, name: `${file}: ${fixture.name}` }));
  });
  return (await Promise.all(sets)).flat();
}

export function writeFixtures(file: string, fixtures: Fixture[]) {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
  return writeFile(file, brotliCompressSync(JSON.stringify(fixtures), { params }));
}

/** Removes the details of the recording machine. Replay reads none of them. */
export function scrubbed(history: object): Fixture['history'] {
  return JSON.parse(JSON.stringify(History.fromObject(history)), (key, value) => {
    if (/identity$|^stackTrace$/i.test(key)) return undefined;
    return value?.kind === 'TASK_QUEUE_KIND_STICKY' ? { ...value, name: 'sticky' } : value;
  });
}

export function replayable({ workflowId, history }: Fixture) {
  return { workflowId, history: History.fromObject(history) };
}

/** Each "pid@host", file path and stack frame, in payloads too. */
export function leaksIn(fixtures: Fixture[]): string[] {
  const text = JSON.stringify(fixtures, (key, value) => (key === 'data' ? decoded(value) : value));
  return [...new Set(text.match(/\d@[\w.-]+|file:\/\/|node_modules|\/(home|Users|root|tmp|var)\/|\.[jt]s:\d+/g))];
}

export function typeOf({ history }: Fixture): string {
  return history.events[0].workflowExecutionStartedEventAttributes.workflowType.name;
}

/** Lists the cases that no history covers. They are read from the events, so a fixture's name proves nothing. */
export function gapsIn(fixtures: Fixture[]): string[] {
  const later = STATUSES.filter((status) => !KINDS.some((kind) => KIND_RULES[kind].firstStatus === status));
  const wanted = [
    ...Object.keys(workflows),
    ...KINDS.flatMap((kind) => [KIND_RULES[kind].firstStatus, ...later].map((status) => `${kind} in ${status}`)),
    ...[...CLUSTER_STATUSES, ABSENT].map((status) => `cluster in ${status}`),
    ...CAUSES.map((cause) => `cause ${cause}`),
    ...['dismiss', 'displace', 'migrate', 'observed', 'release'].map((name) => `signal ${name}`),
    ...['adopt', 'claim', 'follow', 'forget', 'refresh'].map((name) => `update ${name}`),
    ...['cluster', 'provision'].flatMap((type) => [`${type} continues as new`, `${type} has continued`]),
  ];
  const shown = new Set(fixtures.flatMap(shownBy));
  return wanted.filter((each) => !shown.has(each));
}

function shownBy(fixture: Fixture): string[] {
  const type = typeOf(fixture);
  const all = fixture.history.events.map(
    (event) => event[Object.keys(event).find((key) => key.endsWith('Attributes'))!],
  );
  const last = (payloadOf: (attributes) => any) => {
    const payload = all.map(payloadOf).findLast(Boolean);
    return payload && JSON.parse(decoded(payload.data));
  };
  const status = last((each) => each?.searchAttributes?.indexedFields?.[ATTRIBUTES.status.name]);
  const operation = last((each) => (each?.upsertedMemo ?? each?.memo)?.fields?.operation);
  return [
    type,
    `${type} in ${status}`,
    ...(operation?.events.map(({ cause }) => `cause ${cause}`) ?? []),
    ...all.map((each) => `signal ${each?.signalName}`),
    ...all.map((each) => `update ${each?.acceptedRequest?.input?.name}`),
    fixture.history.events.at(-1).workflowExecutionContinuedAsNewEventAttributes && `${type} continues as new`,
    all[0].continuedExecutionRunId && `${type} has continued`,
  ];
}

function decoded(base64: string): string {
  return Buffer.from(base64, 'base64').toString();
}
