// A script for the fake core that keeps the protocol's promises and is as unpleasant as they allow. It logs what the
// core really did.
import { setTimeout as sleep } from 'node:timers/promises';
import { type CoreCall, ScriptedCluster } from '../support/scripted-cluster.js';
import { type CoreReply, obey, serveProtocol } from '../support/scripted-core.js';
import { type CoreEntry, PHASES } from './journal.js';
import type { SeededRandom } from './random.js';

/** How long Dogwatch waits for one call. A hung call is obeyed later than that, so it can arrive after a stop. */
export const CALL_TIMEOUT_MS = 1000;
const TIME_TO_ERROR = PHASES.slowing + PHASES.pending + PHASES.error;

const FATES = { ok: 44, slow: 14, hang: 10, fail: 14, 'lost-sync': 12, refuse: 6 };
const CALL_ERRORS = { none: 80, throttled: 5, hung: 4, dropped: 5, garbled: 3, bloated: 3 };

export async function startUnrulyCore(random: SeededRandom, log: CoreEntry[]) {
  /** By id, so a late call reaches the cluster that it was meant for even after the name is used again. */
  const clusters = new Map<string, ScriptedCluster>();
  /** By token. An attempt runs until its work is done or it is stopped, even after it has reported a failure. */
  const timers = new Map<string, NodeJS.Timeout>();
  const calls = random.stream('calls');
  const record = ({ id }: CoreCall, entry: object) => log.push({ at: Date.now(), cluster: id, ...entry } as CoreEntry);

  function start(cluster: ScriptedCluster, call: CoreCall): CoreReply {
    const { token = '', body: job } = call;
    record(call, { what: 'offered', token, job });
    const stream = random.stream(`${job.name}/${job.kind}/${job.groups.default}/${job.attempt}`);
    const fate = stream.pick(FATES);
    if (fate === 'refuse') return { status: 422, body: { code: 'quota', message: 'No cores are left.' } };
    const reply = obey(cluster, call);
    if (cluster.begun.at(-1) !== call) return reply;

    record(call, { what: 'began', token, job });
    const conclude = () => {
      if (fate === 'fail') return cluster.fail();
      cluster.finish({ outOfSync: fate === 'lost-sync' });
      record(call, { what: 'finished', token });
    };
    const duration = fate === 'slow' ? stream.between(0.3, 1.4) * TIME_TO_ERROR : stream.between(0, 800);
    // The delete of an absent cluster has nothing to do.
    if (!cluster.facts) record(call, { what: 'finished', token });
    else if (fate !== 'hang') timers.set(token, setTimeout(conclude, duration).unref());
    return reply;
  }

  function carryOut(call: CoreCall): CoreReply {
    if (!clusters.has(call.id)) clusters.set(call.id, new ScriptedCluster({ hangs: true }));
    const cluster = clusters.get(call.id)!;
    if (call.verb === 'start') return start(cluster, call);
    if (call.verb === 'stop') {
      clearTimeout(timers.get(call.token!));
      record(call, { what: 'stopped', token: call.token });
    }
    return obey(cluster, call);
  }

  return serveProtocol(async (call) => {
    const error = calls.pick(CALL_ERRORS);
    if (error !== 'none') record(call, { what: error });
    if (error === 'throttled') return { status: 429, headers: { 'retry-after': '1' } };
    if (error === 'hung') await sleep(CALL_TIMEOUT_MS * calls.between(1.2, 4), undefined, { ref: false });

    const reply = carryOut(call);
    if (error === 'hung' || error === 'dropped') return { status: 0 };
    const status = call.verb === 'observe' ? 200 : 502;
    if (error === 'garbled') return { status, body: '{"ready": tr' };
    if (error === 'bloated') return { status, body: { ...(reply.body as object), more: 'x'.repeat(2 ** 21) } };
    if (call.verb === 'observe') record(call, { what: 'showed', facts: reply.body ?? null });
    return reply;
  });
}
