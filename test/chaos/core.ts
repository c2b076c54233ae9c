// A core that keeps the protocol's promises and is as unpleasant as they allow. It logs what it really did.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import type { Dice } from './random.js';
import { type CoreEntry, PHASES } from './journal.js';

/** How long Dogwatch waits for one call. A hung call is obeyed later than that, so it can overtake a stop. */
export const CALL_TIMEOUT = 1000;
const RULE = PHASES.slowing + PHASES.pending + PHASES.error;

const FATES = { ok: 44, slow: 14, hang: 10, fail: 14, 'lost-sync': 12, refuse: 6 };
const MISCHIEF = { none: 83, throttled: 5, hung: 4, dropped: 5, garbled: 2, bloated: 1 };

type Note = (entry: object) => void;
type Answer = [status: number, body?: object];

/** One life of a cluster. */
class Site {
  private facts: any = null;
  /** What plain reads show while the status sync is lost. */
  private cached?: { facts: any };
  private readonly answers = new Map<string, Answer>();
  /** An attempt runs until its work is done or it is stopped, even after it has reported a failure. */
  private readonly running = new Map<string, NodeJS.Timeout | undefined>();

  constructor(
    private readonly dice: Dice,
    private readonly note: Note,
  ) {}

  start(token: string, job): Answer {
    this.note({ what: 'offered', token, job });
    if (!this.answers.has(token)) this.answers.set(token, this.begin(token, job));
    return this.answers.get(token)!;
  }

  stop(token: string): Answer {
    if (!this.answers.has(token)) this.answers.set(token, [204]);
    this.end(token, 'stopped');
    return [204];
  }

  observe(resync: boolean): Answer {
    if (resync) this.cached = undefined;
    const { facts } = this.cached ?? { facts: this.facts };
    return facts ? [200, facts] : [404];
  }

  private begin(token: string, job): Answer {
    const dice = this.dice.stream(`${job.name}/${job.kind}/${job.groups.default}/${job.attempt}`);
    const fate = dice.pick(FATES);
    if (fate === 'refuse') return [422, { code: 'quota', message: 'No cores are left.' }];
    this.note({ what: 'began', token, job });
    this.cached = undefined;
    if (job.kind === 'delete' && !this.facts) {
      this.end(token, 'finished');
      return [204];
    }
    // Nearly there: all the machines exist, and one is not ready.
    const size = job.groups.default ?? 1;
    this.facts = { ready: job.kind !== 'provision', groups: { default: { ready: size - 1, total: size } } };
    const conclude = () => {
      if (fate === 'fail') {
        this.facts = { ...this.facts, failure: { token, code: 'broken', message: 'A machine did not boot.' } };
        return;
      }
      if (fate === 'lost-sync') this.cached = { facts: this.facts };
      this.facts = job.kind === 'delete' ? null : { ready: true, groups: { default: { ready: size, total: size } } };
      this.end(token, 'finished');
    };
    const takes = fate === 'slow' ? dice.between(0.3 * RULE, 1.4 * RULE) : dice.between(0, 800);
    this.running.set(token, fate === 'hang' ? undefined : setTimeout(conclude, takes).unref());
    return [204];
  }

  private end(token: string, what: 'finished' | 'stopped') {
    clearTimeout(this.running.get(token));
    this.running.delete(token);
    this.note({ what, token });
  }
}

export async function startUnrulyCore(dice: Dice, log: CoreEntry[]) {
  const sites = new Map<string, Site>();
  const moods = dice.stream('calls');

  const serve = (obey: (site: Site, request) => Answer) => async (request, response) => {
    const { cluster } = request.params;
    const note: Note = (entry) => log.push({ at: Date.now(), cluster, ...entry } as CoreEntry);
    if (!sites.has(cluster)) sites.set(cluster, new Site(dice, note));

    const mischief = moods.pick(MISCHIEF);
    if (mischief !== 'none') note({ what: mischief });
    if (mischief === 'throttled') return response.status(429).set('Retry-After', '1').end();
    if (mischief === 'hung') await sleep(CALL_TIMEOUT * moods.between(1.2, 4), undefined, { ref: false });

    const [status, body] = obey(sites.get(cluster)!, request);
    if (mischief === 'hung' || mischief === 'dropped') return response.destroy();
    const reads = request.method === 'GET';
    if (mischief === 'garbled') return response.status(reads ? 200 : 502).end('{"ready": tr');
    if (mischief === 'bloated') return response.status(reads ? 200 : 502).json({ ...body, more: 'x'.repeat(2 ** 21) });
    if (reads) note({ what: 'showed', facts: body ?? null });
    response.status(status).send(body);
  };

  const start = serve((site, { params, body }) => site.start(params.token, body));
  const stop = serve((site, { params }) => site.stop(params.token));
  const observe = serve((site, { headers }) => site.observe(headers['dogwatch-read'] === 'resync'));
  const server = express()
    .put('/clusters/:cluster/attempts/:token', express.json(), start)
    .delete('/clusters/:cluster/attempts/:token', stop)
    .get('/clusters/:cluster', observe)
    .listen(0, '127.0.0.1');
  await once(server, 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
