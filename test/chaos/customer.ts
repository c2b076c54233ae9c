// One impatient customer, who creates, scales and deletes one cluster name again and again.
import { setTimeout as sleep } from 'node:timers/promises';
import type { UnrulyCore } from './core.js';
import { awaitsRetry, CORES, type CoreName, isFinal, type Journal, type Order } from './journal.js';
import { Meddler } from './meddler.js';
import type { SeededRandom } from './random.js';
import type { RetryingClient } from './retrying-client.js';

const GROUPS = ['web', 'db', 'gpu'];

type Request = Pick<Order, 'kind' | 'target' | 'trigger' | 'supersede'>;

const offersRetry = ({ actions, retrying }) => actions.includes('retry') && !retrying;
const lastSequence = ({ events }): number => events.at(-1).sequence;

export class Customer {
  private readonly orders: Order[] = [];
  private ordersLeft = 0;
  private cluster = { id: '', core: CORES[0] as CoreName };

  constructor(
    private readonly name: string,
    private readonly client: RetryingClient,
    private readonly cores: Record<CoreName, UnrulyCore>,
    private readonly random: SeededRandom,
    private readonly journal: Journal,
  ) {}

  private get runHasFailed() {
    return this.journal.unexpected.length > 0;
  }

  private get goesOn() {
    return this.ordersLeft > 0 && !this.runHasFailed;
  }

  private get meddler() {
    return new Meddler(this.cores[this.cluster.core], this.cluster.id);
  }

  /** Sends this many orders, and leaves every operation final. */
  async run(count: number) {
    this.ordersLeft = count;
    for (let number = 1; this.goesOn; number++) {
      const random = this.random.stream(`cluster ${number}`);
      const first = this.orders.length;
      if ((await this.provision(random)).status === 'succeeded') await this.scale(random);
      const deleted = await this.delete(random);
      for (const { answers } of this.orders.slice(first)) {
        const operation = { id: answers[0] };
        await (deleted ? this.client.until(operation, isFinal) : this.cancel(operation));
      }
    }
  }

  /** Sends every order once more, long after its answer. */
  async repeatAll() {
    for (const order of this.orders) await this.client.order(order);
  }

  private async provision(random: SeededRandom) {
    this.cluster = { id: '', core: random.pick({ concurrent: 2, serial: 1, old: 1 }) };
    const target = Object.fromEntries(GROUPS.map((group) => [group, random.whole(1, 9)]));
    const opened = await this.order({ kind: 'provision', target }, random);
    this.orders.at(-1)!.cluster = this.cluster.id = (await this.client.view(this.name)).id;
    const operation = await this.follow(opened, random);
    if (!this.goesOn || !offersRetry(operation)) return operation;
    const resize = { kind: 'resize', target: { web: random.whole(1, 9) }, trigger: 'manual', supersede: true } as const;
    return this.follow(await this.order(resize, random), random);
  }

  /** Scales two groups at the same time. Now and then the cluster vanishes under a last scale. */
  private async scale(random: SeededRandom) {
    const trigger = random.pick({ manual: 2, autoscale: 1 });
    const [spare, ...groups] = random.shuffled(GROUPS);
    await Promise.all(groups.map((group) => this.scaleGroup(group, trigger, random.stream(group))));
    if (!this.goesOn || !random.chance(0.15)) return;
    const operation = await this.order(
      { kind: 'scale', target: { [spare]: 20 }, trigger: 'manual', supersede: true },
      random,
    );
    await sleep(random.between(0, 500));
    this.meddler.delete();
    await this.follow(operation, random);
  }

  private async scaleGroup(group: string, preferred: Order['trigger'], random: SeededRandom) {
    let operation;
    for (let left = random.whole(1, 2); left > 0; left--) {
      await sleep(random.between(0, 1) ** 2 * 3000);
      const { groups } = await this.client.view(this.name);
      const { total } = groups.find(({ name }) => name === group);
      if (!this.goesOn) return;
      if (random.chance(0.25)) this.meddler.resize({ [group]: random.whole(0, 20) }, random);
      if (random.chance(0.05)) this.meddler.interrupt(random);
      // An autoscaler's order would take over the clock of an unfinished one, which the checker does not model.
      const trigger = !operation || isFinal(operation) ? preferred : 'manual';
      const supersede = this.cluster.core === 'concurrent' || random.chance(0.5);
      const target = { [group]: random.chance(0.2) ? total : random.whole(0, 20) };
      operation = await this.follow(await this.order({ kind: 'scale', target, trigger, supersede }, random), random);
    }
  }

  /** False if the orders ran out first. */
  private async delete(random: SeededRandom) {
    while (this.goesOn) {
      if (random.chance(0.1)) this.meddler.delete();
      const operation = await this.follow(await this.order({ kind: 'delete', target: {} }, random), random);
      if (operation.status === 'succeeded') return true;
    }
    return false;
  }

  private async order(request: Request, random: SeededRandom) {
    this.ordersLeft -= 1;
    const { name, cluster } = this;
    const observedAt = (await this.client.view(name))?.observedAt;
    const order: Order = {
      ...request,
      key: `${name}-${this.orders.length + 1}`,
      name,
      cluster: cluster.id,
      core: cluster.core,
      knownAt: observedAt ? Date.parse(observedAt) : 0,
      sentAt: Date.now(),
      answeredAt: 0,
      answers: [],
    };
    this.orders.push(order);
    const copies = random.chance(0.2) ? [order, order] : [order];
    const [operation] = await Promise.all(copies.map((copy) => this.client.order(copy)));
    return operation;
  }

  /** Gives the operation when it is final, or unfinished when the customer leaves it to a later order. */
  private async follow(operation, random: SeededRandom) {
    // A delete is never left unfinished: the next order could not know whether the cluster still exists.
    const mayLeave = operation.kind !== 'delete';
    const choose = () => random.pick({ wait: 10, cancel: 1, leave: mayLeave ? 1.5 : 0 });
    let retriedAt = 0;
    for (let choice = choose(); !isFinal(operation) && !this.runHasFailed; choice = choose()) {
      if (choice !== 'wait') {
        await sleep(random.between(0, 1) ** 2 * 2000);
        return choice === 'cancel' ? this.cancel(operation) : this.client.until(operation, () => true);
      }
      const hasNews = (now) => isFinal(now) || (offersRetry(now) && lastSequence(now) > retriedAt);
      operation = await this.client.until(operation, hasNews);
      if (awaitsRetry(operation) && random.chance(0.4)) this.meddleWith(operation, random);
      await this.client.view(this.name, { refresh: random.chance(0.3) });
      if (isFinal(operation) || (mayLeave && random.chance(0.2))) break;
      // After a 202 it waits for the outcome. Another retry would hide the loss of this one.
      if (await this.client.signal('retry', operation)) retriedAt = lastSequence(operation);
      else await sleep(500);
    }
    return operation;
  }

  /** Changes what a stalled operation works on, just before its retry. */
  private meddleWith({ kind, target }, random: SeededRandom) {
    if (kind === 'delete') this.meddler.delete();
    else this.meddler.resize(target, random, kind === 'provision' ? { ready: true } : {});
  }

  private async cancel(operation) {
    const now = await this.client.until(operation, () => true);
    if (isFinal(now)) return now;
    await this.client.signal('cancel', now);
    return this.client.until(operation, isFinal);
  }
}
