// The one fake core of the tests: the sandbox's simulation of a cluster, in which only the test ends an attempt.
import type { Core, Job, StartRefused } from '../../src/cores/core.js';
import { type Answer, entryOf, type Facts, type Failure, groupIn } from '../../src/rule/facts.js';
import { factsOf } from '../../src/sandbox/facts.js';
import { actualMachines, shownMachines } from '../../src/sandbox/machines.js';
import { workOf } from '../../src/sandbox/requests.js';
import { CONTROL_PLANE_NODES } from '../../src/sandbox/rollout.js';
import * as simulation from '../../src/sandbox/simulation.js';
import { type Attempt, type Change, collide, EMPTY_STATE, type Machines, type Work } from '../../src/sandbox/state.js';

export interface CoreCall {
  verb: 'start' | 'observe' | 'stop' | 'kubeconfig' | 'list';
  id: string;
  token?: string;
  resync?: boolean;
  cursor?: string;
  /** A start's job. */
  body?: any;
}

/** The facts that 0.1 did not have. */
export const NEW_FACTS = ['desired', 'running', 'failures', 'deleting'] as const;
/**
 * Those, and the facts of the features `groups` and `upgrade`. "version" stands for `version`, `desiredVersion` and
 * `controlPlane`, and "settings" for a group's `min`, `max`, `autoscaled` and `parameters`.
 */
export const ALL_FACTS = [...NEW_FACTS, 'version', 'upToDate', 'settings'] as const;
export type NewFact = (typeof ALL_FACTS)[number];

/** The simulation's clock stands still. */
const NOW = 0;
const DURATION = 1_000_000;

/** It can be used in memory as a `Core`. scripted-core.ts serves it over HTTP. */
export class ScriptedCluster implements Core {
  /** Every call that arrived, including repeated and refused ones. */
  readonly calls: CoreCall[] = [];
  /** The starts that began work. A repeated or stopped token is not among them. */
  readonly begun: CoreCall[] = [];
  /** What took effect, in order: "start TOKEN" and "stop TOKEN". */
  readonly log: string[] = [];

  /** Which of `ALL_FACTS` the core gives. With none, it is a 0.1 core. */
  reports: readonly NewFact[] = [];
  /**
   * While this is set, attempts begin and get no further until `finish`. A list names the groups that hang. An upgrade
   * hangs if the list names one of the cluster's groups, or "upgrade".
   */
  hangs: boolean | string[] = false;
  /** While this is set, an attempt that reaches its target stays in `running` until `end` or a stop. */
  lingers = false;
  /** The work reaches its target just as it is being stopped. */
  finishesOnStop = false;
  /** These methods of `Core` throw. */
  readonly broken = new Set<CoreCall['verb']>();
  /** `start` throws this. */
  refusal?: StartRefused;
  /** How many accepted calls to `start` lose their answer. */
  lostAnswers = 0;

  private state = EMPTY_STATE;
  /** Facts that the test has set. They stand in for the simulation's until the cluster next changes. */
  private shown?: Facts | null;
  private readonly running = new Set<string>();
  /** Oldest first. A failure lasts until an attempt on the same group finishes. */
  private failures: Failure[] = [];
  private rolledBack?: Failure;

  constructor(script: Partial<ScriptedCluster> = {}) {
    Object.assign(this, script);
  }

  get facts(): Facts | null {
    const simulated = factsOf(this.state, NOW);
    const facts = this.shown === undefined ? simulated && this.declared(simulated) : this.shown;
    return (
      facts && {
        ...(this.failures.length > 0 && { failure: this.failures.at(-1) }),
        ...(this.reports.includes('failures') && { failures: this.failures }),
        ...(this.reports.includes('running') && { running: [...this.running] }),
        ...facts,
      }
    );
  }

  /** What is set here is reported as it is, whatever `reports` says. */
  set facts(facts: Facts | null) {
    this.shown = facts;
  }

  get starts(): Job[] {
    return this.calls.filter(({ verb }) => verb === 'start').map(({ body }) => body);
  }

  get resyncs() {
    return this.calls.filter(({ resync }) => resync).length;
  }

  tokens(verb: 'start' | 'stop') {
    return this.calls.filter((call) => call.verb === verb).map(({ token }) => token);
  }

  isStopped(token: string) {
    return this.log.includes(`stop ${token}`);
  }

  /** Shows a ready cluster with these counts in its group "default". */
  show(ready: number, total = ready) {
    this.facts = { ready: true, groups: { default: { ready, total } } };
  }

  /** What is really there, even while the facts are out of sync. */
  get machines() {
    return this.shown === undefined ? actualMachines(this.state, NOW) : this.shown;
  }

  /** The token of the latest attempt that began on this group. */
  tokenOn(group: string): string {
    return this.begun.findLast(({ body }) => Object.hasOwn(body.groups, group))!.token!;
  }

  /** Someone else sets a group's size. With `ready` below `total`, nodes are broken or still to come. */
  resize(group: string, total: number, { ready = total, desired = total } = {}) {
    this.change({ groups: { [group]: { ready, total, desired } } });
  }

  /** This many of a group's nodes stop being ready. */
  breakNodes(group: string, nodes: number) {
    const counts = groupIn(this.machines, group);
    this.change({ groups: { [group]: { ...counts, ready: Math.max(0, counts.ready - nodes) } } });
  }

  /** Someone else begins an upgrade, which hangs. Returns the token to give to `advance` and `finish`. */
  upgradeAtCore(version: string): string {
    const token = `external-${this.state.attempts.length}`;
    this.started({ token, kind: 'upgrade', name: '', groups: {}, version, fate: 'ok', external: true });
    return token;
  }

  /**
   * A hanging attempt, by default the latest, has done this fraction of its work. An upgrade replaces the three nodes of
   * the control plane, and then the workers one by one, with a surge node in the group whose turn it is.
   */
  advance(fraction: number, token = this.latestToken) {
    this.keepShown();
    const startedAt = NOW - Math.ceil(fraction * DURATION);
    const moved = (attempt: Attempt) => ({ ...attempt, startedAt, endsAt: startedAt + DURATION });
    this.state = {
      ...this.state,
      attempts: this.state.attempts.map((each) => (each.token === token ? moved(each) : each)),
    };
  }

  /**
   * Any change made at the core: `{ ready: false }` breaks the cluster, `{ cluster: null }` deletes it,
   * `{ settings: { web: { max: 9 } } }` changes a group, and `{ remove: ['web'] }` removes one.
   */
  change(change: Change) {
    this.keepShown();
    this.state = simulation.changed(this.state, { settings: settingsOf(change.groups), ...change });
  }

  /**
   * An attempt, by default the latest, reaches its target, even if it was stopped. With `outOfSync`, only a resync
   * shows that.
   */
  finish({ token = this.latestToken, outOfSync = false, lingers = this.lingers } = {}) {
    this.keepShown();
    const attempt = this.attemptOf(token);
    // A finished copy goes last, so that it overrides the changes made since the attempt began.
    const done = { ...attempt, from: this.machines, startedAt: NOW - 1, endsAt: NOW, halt: undefined, outOfSync };
    const { attempts } = simulation.stopped(this.state, token, NOW);
    this.state = { ...this.state, attempts: [...attempts, done] };
    this.failures = this.failures.filter((failure) => !collide(this.attemptOf(failure.token), attempt));
    if (!lingers) this.end(token);
  }

  /** An attempt, by default the latest, leaves `running`. */
  end(token = this.latestToken) {
    this.running.delete(token);
    this.state = simulation.stopped(this.state, token, NOW);
  }

  /** An attempt, by default the latest, reports a failure. */
  fail(code = 'no-capacity', message = 'The zone is full.', token = this.latestToken) {
    this.failures = [...this.failures.filter((failure) => failure.token !== token), { token, code, message }];
    this.end(token);
  }

  /** The latest attempt fails and takes the cluster with it. Until the next start, a read gives only the failure. */
  rollBack(code?: string, message?: string) {
    this.fail(code, message);
    this.rolledBack = this.failures.pop();
    this.change({ cluster: null });
  }

  /** Carries out a call, whatever is broken. Returns the answer for an observe. */
  obey(call: CoreCall): Answer | undefined {
    const { verb, token = '', resync } = call;
    if (verb === 'observe') {
      if (resync) this.state = simulation.resynced(this.state);
      return this.facts ?? (this.rolledBack ? { absent: true, failure: this.rolledBack } : null);
    }
    if (verb === 'stop') {
      if (this.finishesOnStop) this.finish();
      this.end(token);
      if (!this.isStopped(token)) this.log.push(`stop ${token}`);
    } else if (verb === 'start' && !simulation.hasSeenToken(this.state, token)) this.begin(call, token);
  }

  async start(job: Job) {
    const call = this.receive({ verb: 'start', id: job.cluster.id, token: job.token, body: job });
    if (this.refusal) throw this.refusal;
    this.obey(call);
    if (this.lostAnswers-- > 0) throw new Error('socket hang up');
  }

  async observe({ id }, { resync }) {
    const answer = this.obey(this.receive({ verb: 'observe', id, resync }));
    return (this.begun.at(-1)?.id ?? id) === id ? answer! : null;
  }

  async stop({ id }, token: string) {
    this.obey(this.receive({ verb: 'stop', id, token }));
  }

  async check() {
    return 'a core in memory';
  }

  private receive(call: CoreCall) {
    this.calls.push(call);
    if (this.broken.has(call.verb)) throw new Error('502 Bad Gateway');
    return call;
  }

  private get latestToken(): string {
    return this.begun.at(-1)!.token!;
  }

  private attemptOf(token: string) {
    return this.state.attempts.find((attempt) => attempt.token === token)!;
  }

  private begin(call: CoreCall, token: string) {
    const { hangs } = this;
    this.started(workOf(call.body, token));
    this.rolledBack = undefined;
    this.running.add(token);
    this.begun.push(call);
    this.log.push(`start ${token}`);
    const { kind, groups } = call.body;
    const names = kind === 'upgrade' ? [kind, ...Object.keys(this.machines?.groups ?? {})] : Object.keys(groups);
    if (!(Array.isArray(hangs) ? hangs.some((name) => names.includes(name)) : hangs)) this.finish();
  }

  /** Even work that takes no time in the sandbox waits here for `finish`. */
  private started(work: Work) {
    this.keepShown();
    this.state = simulation.started(this.state, work, 1, NOW);
    this.advance(0, work.token);
  }

  /** The simulation goes on from the facts that the test has set, if any. */
  private keepShown() {
    const { shown } = this;
    if (shown === undefined) return;
    this.state = simulation.changed(this.state, {
      cluster: shown && machinesOf(shown, actualMachines(this.state, NOW)),
    });
    this.shown = undefined;
  }

  /** Whatever else the test has set in a group is reported too, until that group's size is next written. */
  private declared({ ready, groups, deleting, version, desiredVersion, controlPlane }: Facts): Facts {
    const given = (fact: NewFact, fields: object) => this.reports.includes(fact) && fields;
    const machines = shownMachines(this.state, NOW);
    const counts = Object.entries(groups).map(([name, { ready, total, desired, upToDate, ...settings }]) => {
      const set = groupIn(machines, name);
      const kept = Object.keys(set).filter((key) => key !== 'desired');
      const current = Object.fromEntries(kept.map((key) => [key, groups[name][key] ?? set[key]]));
      const extra = {
        ...given('desired', { desired }),
        ...given('upToDate', { upToDate }),
        ...given('settings', settings),
      };
      return [name, { ...current, ready, total, ...extra }];
    });
    return {
      ready,
      groups: Object.fromEntries(counts),
      ...given('deleting', { deleting }),
      ...given('version', { version, desiredVersion, controlPlane }),
    };
  }
}

/** The cluster that these facts show. It keeps the version and the settings that they leave out. */
function machinesOf(
  { ready, groups, version, desiredVersion, controlPlane }: Facts,
  before: Machines | null,
): Machines {
  const outdated = {
    controlPlane: controlPlane && Math.min(CONTROL_PLANE_NODES, controlPlane.total - controlPlane.upToDate),
    groups: mapValues(groups, ({ total, upToDate = total }) => total - upToDate),
  };
  const settings = mapValues(settingsOf(groups), (set, name) => ({ ...entryOf(before?.settings ?? {}, name), ...set }));
  return { ready, groups, settings, outdated, version: version ?? before?.version, desiredVersion };
}

function settingsOf(groups: Facts['groups'] = {}) {
  return mapValues(groups, ({ min, max, autoscaled, parameters }) =>
    Object.fromEntries(Object.entries({ min, max, autoscaled, parameters }).filter(([, value]) => value !== undefined)),
  );
}

function mapValues<T, U>(entries: Record<string, T>, map: (value: T, name: string) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(entries).map(([name, value]) => [name, map(value, name)]));
}
