// One impatient customer, who creates, scales and deletes one cluster name again and again.
import { setTimeout as sleep } from 'node:timers/promises';
import { isFinal, type Journal, type Order } from './journal.js';
import type { SeededRandom } from './random.js';
import type { RetryingClient } from './retrying-client.js';

const offersRetry = ({ actions, retrying }) => actions.includes('retry') && !retrying;

export class Customer {
  private readonly orders: Order[] = [];
  private clusterId = '';

  constructor(
    private readonly name: string,
    private readonly client: RetryingClient,
    private readonly random: SeededRandom,
    private readonly journal: Journal,
  ) {}

  private get runHasFailed() {
    return this.journal.unexpected.length > 0;
  }

  /** Sends this many orders, and leaves every operation final. */
  async run(count: number) {
    let operation;
    for (let next: Order['kind'] = 'provision'; this.orders.length < count && !this.runHasFailed;) {
      const opened = await this.order(next);
      if (operation && !isFinal(operation)) await this.client.until(operation, isFinal);
      operation = await this.follow(opened);
      next = this.after(operation);
    }
    if (operation) await this.cancel(operation);
  }

  /** Sends every order once more, long after its answer. */
  async repeatAll() {
    for (const order of this.orders) await this.client.order(order);
  }

  private async order(kind: Order['kind']) {
    // No size comes twice, so only its own attempts can make an operation's target true.
    const number = this.orders.length + 1;
    const target: Order['target'] = kind === 'delete' ? {} : { default: number };
    const order = {
      key: `${this.name}-${number}`,
      name: this.name,
      cluster: this.clusterId,
      kind,
      target,
      answers: [],
    };
    this.orders.push(order);
    const copies = this.random.pick({ once: 4, twice: 1 }) === 'twice' ? [order, order] : [order];
    const [operation] = await Promise.all(copies.map((copy) => this.client.order(copy)));
    if (kind === 'provision') order.cluster = this.clusterId = (await this.client.read(`/v1/clusters/${this.name}`)).id;
    return operation;
  }

  /** Gives the operation when it is final, or unfinished when the next order is to supersede it. */
  private async follow(operation) {
    // A delete is never left unfinished: the next order could not know whether the cluster still exists.
    const supersede = operation.kind === 'delete' ? 0 : 1.5;
    const choose = () => this.random.pick({ wait: 8, cancel: 1, supersede });
    let retriedAt = 0;
    for (let choice = choose(); !isFinal(operation) && !this.runHasFailed; choice = choose()) {
      if (choice !== 'wait') {
        await sleep(this.random.between(0, 1) ** 2 * 2000);
        return choice === 'cancel' ? this.cancel(operation) : operation;
      }
      operation = await this.client.until(
        operation,
        (now) => isFinal(now) || (offersRetry(now) && last(now) > retriedAt),
      );
      if (isFinal(operation) || this.random.pick({ retry: 5, not: 1 }) === 'not') continue;
      // After a 202 it waits for the outcome. Another retry would hide the loss of this one.
      if (await this.client.signal('retry', operation)) retriedAt = last(operation);
    }
    return operation;
  }

  private async cancel(operation) {
    await this.client.signal('cancel', await this.client.until(operation, () => true));
    return this.client.until(operation, isFinal);
  }

  private after({ kind, status }): Order['kind'] {
    if (kind === 'delete') return status === 'succeeded' ? 'provision' : 'delete';
    if (kind === 'provision' && status !== 'succeeded') return 'delete';
    return this.random.pick({ scale: 5, delete: 1 });
  }
}

function last({ events }): number {
  return events.at(-1).sequence;
}
