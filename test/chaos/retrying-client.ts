// A careful client of the API. It sends each request until it gets a definite answer, and writes the answers down.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api, Reply } from '../support/api.js';
import type { Journal, Order, Signal } from './journal.js';

/** For any one wait, through several outages on a loaded machine. */
const TIMEOUT_MS = 90_000;
const PAUSE_MS = 500;

export class RetryingClient {
  constructor(
    private readonly api: Api,
    private readonly journal: Journal,
  ) {}

  /** Sends an order, or sends it again, and gives its operation. One that `waits` may get 409 until its turn comes. */
  async order(order: Order, { waits = false } = {}) {
    const what = `the ${order.kind} ${order.key}`;
    const { body } = await this.sendUntilAnswered(what, () => this.send(order), [202], waits ? [409] : []);
    if (order.answers.push(body.id) === 1) this.journal.orders.push(Object.assign(order, { answeredAt: Date.now() }));
    return body;
  }

  /** Sends an order for a feature that its core lacks. */
  async orderInVain(order: Order) {
    await this.sendUntilAnswered(`the ${order.kind} ${order.key}`, () => this.send(order), [400]);
    this.journal.refusals.push(order);
  }

  /** Reads or refreshes a cluster. Null if there is none. */
  async view(name: string, { refresh = false } = {}) {
    const path = `/v1/clusters/${name}`;
    let sentAt = 0;
    const send = () => {
      sentAt = Date.now();
      return refresh ? this.api.send('POST', `${path}/refresh`) : this.api.get(path);
    };
    const { status, body } = await this.sendUntilAnswered(path, send, [200, 404]);
    const cluster = status === 200 ? body : null;
    this.journal.views.push({ name, refresh, sentAt, at: Date.now(), cluster });
    return cluster;
  }

  /** False if it came too late, if another group is in its way, or if a copy whose answer was lost had got there first. */
  async signal(verb: Signal['verb'], operation) {
    const { id, attempt, events } = operation;
    const send = () => (verb === 'retry' ? this.api.retry(operation, { attempt }) : this.api.cancel(operation));
    if (verb === 'cancel') this.journal.cancels.push(id);
    const { status } = await this.sendUntilAnswered(`the ${verb} of ${id}`, send, [202, 409]);
    if (status === 202)
      this.journal.signals.push({ verb, operation: id, after: events.at(-1).sequence, at: Date.now() });
    return status === 202;
  }

  private send({ key, name, core, kind, target, settings, version, trigger, supersede }: Order) {
    const groups = Object.entries(target).map(([name, workers]) => ({
      name,
      workers: workers ?? undefined,
      ...settings,
    }));
    const { name: group, ...fields } = groups[0] ?? {};
    const scale = () => this.api.scale(name, { group, ...fields, trigger, supersede }, key);
    return {
      provision: () => this.api.create({ name, core, version, groups }, key),
      scale,
      resize: scale,
      'set-group': () => this.api.setGroup(name, group, { ...fields, supersede }, key),
      'remove-group': () => this.api.removeGroup(name, group, { supersede, key }),
      upgrade: () => this.api.upgrade(name, { version }, key),
      delete: () => this.api.delete(name, key),
    }[kind]();
  }

  private async read(path: string) {
    return (await this.sendUntilAnswered(path, () => this.api.get(path), [200])).body;
  }

  /** Reads an operation until it is as wanted. */
  async until({ id }, wanted: (operation) => boolean) {
    for (const end = Date.now() + TIMEOUT_MS; ; await sleep(PAUSE_MS)) {
      const operation = await this.read(`/v1/operations/${id}`);
      if (!operation.stale && wanted(operation)) return operation;
      if (Date.now() > end) throw new Error(`An operation is stuck: ${JSON.stringify(operation)}`);
    }
  }

  async listed() {
    const ids: string[] = [];
    for (let cursor = ''; cursor !== null;) {
      const page = await this.read(`/v1/operations?limit=100${cursor && `&cursor=${cursor}`}`);
      ids.push(...page.items.map(({ id }) => id));
      cursor = page.nextCursor;
    }
    return ids;
  }

  private async sendUntilAnswered(what: string, send: () => Promise<Reply>, allowed: number[], passing: number[] = []) {
    let reply: Reply | null = null;
    for (const end = Date.now() + TIMEOUT_MS; Date.now() < end; await sleep(PAUSE_MS)) {
      reply = await send().catch(unlessCutOff);
      if (!reply || reply.status === 503) {
        this.journal.resent += 1;
        continue;
      }
      if (passing.includes(reply.status)) continue;
      if (!allowed.includes(reply.status)) throw new Error(`${what} got ${JSON.stringify(reply.body)}`);
      if (reply.body.events) this.journal.reads.push({ at: Date.now(), operation: reply.body });
      return reply;
    }
    throw new Error(`${what} got no definite answer. The last was ${JSON.stringify(reply?.body)}`);
  }
}

/** fetch gives a broken connection as a TypeError with a cause. */
function unlessCutOff(error: unknown) {
  if (error instanceof TypeError && error.cause) return null;
  throw error;
}
