// A script for one fake cluster, which gives each attempt a random fate and logs what really happened.
import { outdatedIn } from '../../src/sandbox/rollout.js';
import type { Change } from '../../src/sandbox/state.js';
import { ALL_FACTS, type CoreCall, ScriptedCluster } from '../support/scripted-cluster.js';
import { type CoreReply, obey } from '../support/scripted-core.js';
import { type CoreName, PHASES } from './journal.js';
import type { SeededRandom } from './random.js';

const TIME_TO_ERROR = PHASES.slowing + PHASES.pending + PHASES.error;
const FATES = { ok: 34, linger: 14, slow: 12, hang: 10, fail: 10, 'roll-back': 4, 'lost-sync': 11, refuse: 5 };
type Fate = keyof typeof FATES;
const REPORTS = { concurrent: ALL_FACTS, serial: ALL_FACTS.filter((fact) => fact !== 'settings'), old: [] };

const reshapes = ({ kind, change, remove }) => kind === 'upgrade' || Boolean(change ?? remove);

export class UnrulyCluster {
  private readonly fake: ScriptedCluster;
  /** The attempts that run, by token. */
  private readonly live = new Map<string, { job: any; timer?: NodeJS.Timeout }>();

  /** `randomFor` must give the same choices each time that a token is offered. */
  constructor(
    private readonly core: CoreName,
    private readonly randomFor: (token: string, job: any) => SeededRandom,
    private readonly record: (entry: object) => void,
  ) {
    this.fake = new ScriptedCluster({ hangs: true, reports: REPORTS[core] });
  }

  /** What is really there, in the shape of facts. Null for an absent cluster. */
  get real() {
    const { machines } = this.fake;
    if (!machines) return null;
    const groups = Object.entries(machines.groups).map(([name, counts]) => {
      const upToDate = counts.total - outdatedIn(machines, name);
      return [name, { ...counts, upToDate, ...machines.settings?.[name] }];
    });
    return { ready: machines.ready, version: machines.version, groups: Object.fromEntries(groups) };
  }

  carryOut(call: CoreCall): CoreReply {
    if (call.verb === 'start') return this.start(call);
    if (call.verb === 'stop') this.end(call.token!, 'stopped');
    return obey(this.fake, call);
  }

  /** A change behind Dogwatch's back. It makes no new group. */
  change(change: Change) {
    const { machines } = this.fake;
    if (!machines || Object.keys(change.groups ?? {}).some((name) => !machines.groups[name])) return;
    this.fake.change(change);
    this.record({
      what: 'changed',
      groups: change.ready === undefined ? change.groups && Object.keys(change.groups) : undefined,
    });
    this.endIdleAttempts();
  }

  /** An upgrade behind Dogwatch's back, which takes no time. */
  upgrade(version: string) {
    if (!this.fake.machines) return;
    this.fake.finish({ token: this.fake.upgradeAtCore(version) });
    this.record({ what: 'changed' });
  }

  private start(call: CoreCall): CoreReply {
    const { token = '', body: job } = call;
    const { fake } = this;
    this.record({ what: 'offered', token, job });
    if (fake.log.includes(`start ${token}`) || fake.isStopped(token)) return obey(fake, call);
    const random = this.randomFor(token, job);
    const fate = random.pick(FATES);
    const before = this.real;
    if (fate === 'refuse') return this.refuse(token, 'quota');
    if (['scale', 'upgrade'].includes(job.kind) && !before) return this.refuse(token, 'no-such-cluster');

    const reply = obey(fake, call);
    this.record({ what: 'began', token, job, before });
    this.live.set(token, { job });
    // Some nodes are replaced at once, so an attempt that is stopped leaves old and new ones.
    if (reshapes(job)) fake.advance(random.between(0, 0.9), token);
    const duration = fate === 'slow' ? random.between(0.3, 1.4) * TIME_TO_ERROR : random.between(0, 800);
    if (fate !== 'hang') this.schedule(token, duration, () => this.conclude(token, job, fate, random));
    this.endIdleAttempts();
    return reply;
  }

  private refuse(token: string, code: string): CoreReply {
    this.record({ what: 'failed', token, code });
    return { status: 422, body: { code, message: 'The core refuses this job.' } };
  }

  private conclude(token: string, { kind }, fate: Fate, random: SeededRandom) {
    const isOld = this.core === 'old';
    if (fate === 'fail' || fate === 'roll-back') {
      this.record({ what: 'failed', token, code: fate });
      if (fate === 'roll-back' && kind === 'provision' && !isOld) this.fake.rollBack(fate);
      else this.fake.fail(fate, undefined, token);
      // A 0.1 core cannot say that a failed attempt has ended, so there the attempt runs until it is stopped.
      if (!isOld) this.end(token);
      return;
    }
    const lingers = fate === 'linger' && kind !== 'delete' && !isOld;
    this.fake.finish({ token, outOfSync: fate === 'lost-sync', lingers });
    if (!lingers) return this.end(token);
    this.record({ what: 'matched', token });
    this.schedule(token, random.between(1, 3) * TIME_TO_ERROR, () => this.end(token));
  }

  /**
   * An attempt on an absent cluster has nothing to do. Nor has an attempt whose target stands, if its core is from 0.1
   * and so cannot report it in `running`.
   */
  private endIdleAttempts() {
    const { machines } = this.fake;
    for (const [token, { job }] of this.live) {
      const stands = ([name, size]) => machines.groups[name]?.ready === size && machines.groups[name].total === size;
      const matches =
        job.kind !== 'delete' && !reshapes(job) && machines?.ready && Object.entries(job.groups).every(stands);
      if (!machines || (matches && this.core === 'old')) this.end(token);
      else if (matches) this.record({ what: 'matched', token });
    }
  }

  private schedule(token: string, delay: number, action: () => void) {
    this.live.get(token)!.timer = setTimeout(action, delay).unref();
  }

  private end(token: string, what: 'ended' | 'stopped' = 'ended') {
    clearTimeout(this.live.get(token)?.timer);
    this.live.delete(token);
    this.fake.end(token);
    this.record({ what, token });
  }
}
