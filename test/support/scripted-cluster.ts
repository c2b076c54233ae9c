// The one fake core of the tests: the sandbox's simulation of a cluster, on a clock that only the test moves.
import type { Core, Job, StartRefused } from '../../src/cores/core.js';
import type { Facts } from '../../src/rule/facts.js';
import * as simulation from '../../src/sandbox/simulation.js';

export interface CoreCall {
  verb: 'start' | 'observe' | 'stop' | 'kubeconfig';
  id: string;
  token?: string;
  resync?: boolean;
  /** A start's job. */
  body?: any;
}

/** Longer than any simulated work takes. */
const DAY = 86_400_000;

/** It can be used in memory as a `Core`. scripted-core.ts serves it over HTTP. */
export class ScriptedCluster implements Core {
  /** Every call that arrived, including repeated and refused ones. */
  readonly calls: CoreCall[] = [];
  /** The starts that began work. A repeated or stopped token is not among them. */
  readonly begun: CoreCall[] = [];
  /** What took effect, in order: "start TOKEN" and "stop TOKEN". */
  readonly log: string[] = [];

  /** While this is set, attempts begin and get no further until `finish`. */
  hangs = false;
  /** The work reaches its target just as it is being stopped. */
  finishesOnStop = false;
  /** These methods of `Core` throw. */
  readonly broken = new Set<CoreCall['verb']>();
  /** `start` throws this. */
  refusal?: StartRefused;
  /** How many accepted calls to `start` lose their answer. */
  lostAnswers = 0;

  private state = simulation.EMPTY_STATE;
  private now = 0;
  /** Facts that the test has set. They stand in for the simulation's until work begins or finishes. */
  private shown?: Facts | null;
  private failure?: Facts['failure'];

  constructor(script: Partial<ScriptedCluster> = {}) {
    Object.assign(this, script);
  }

  get facts(): Facts | null {
    const facts = this.shown === undefined ? simulation.factsOf(this.state, this.now) : this.shown;
    return facts && { ready: facts.ready, groups: facts.groups, ...(this.failure && { failure: this.failure }) };
  }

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

  /** The latest attempt reaches its target, even if it was stopped. With `outOfSync`, only a resync shows that. */
  finish({ outOfSync = false } = {}) {
    this.amendLatest({ halt: undefined, outOfSync });
    this.now += DAY;
    this.failure = undefined;
  }

  /** The latest attempt reports a failure. */
  fail(code = 'no-capacity', message = 'The zone is full.') {
    this.failure = { token: this.begun.at(-1)!.token!, code, message };
  }

  /** Carries out a call, whatever is broken. Returns the facts for an observe. */
  obey(call: CoreCall): Facts | null | undefined {
    const { verb, token = '', body, resync } = call;
    if (verb === 'observe') {
      if (resync) this.state = simulation.resynced(this.state);
      return this.facts;
    }
    if (verb === 'stop') {
      if (this.finishesOnStop) this.finish();
      this.state = simulation.stopped(this.state, token, this.now);
      if (!this.isStopped(token)) this.log.push(`stop ${token}`);
    } else if (verb === 'start' && !simulation.hasSeenToken(this.state, token)) {
      this.state = simulation.started(this.state, { ...body, token, fate: 'ok' }, 1, this.now);
      this.amendLatest();
      this.begun.push(call);
      this.log.push(`start ${token}`);
      if (!this.hangs) this.finish();
    }
  }

  async start(job: Job) {
    const call = this.receive({ verb: 'start', id: job.cluster.id, token: job.token, body: job });
    if (this.refusal) throw this.refusal;
    this.obey(call);
    if (this.lostAnswers-- > 0) throw new Error('socket hang up');
  }

  async observe({ id }, { resync }) {
    const facts = this.obey(this.receive({ verb: 'observe', id, resync }));
    return (this.begun.at(-1)?.id ?? id) === id ? facts! : null;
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

  /** The latest attempt goes on from the facts that the test has set, if any. */
  private amendLatest(fields: object = {}) {
    const { attempts } = this.state;
    const latest = { ...attempts.at(-1)!, ...(this.shown !== undefined && { from: this.shown }), ...fields };
    this.state = { ...this.state, attempts: attempts.with(-1, latest) };
    this.shown = undefined;
  }
}
