// One impatient customer, who takes one cluster name through life after life.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dice } from './random.js';
import { isFinal, type Order } from './journal.js';
import type { Portal } from './retrying-client.js';

const offersRetry = ({ actions, retrying }) => actions.includes('retry') && !retrying;

export class Customer {
  private readonly orders: Order[] = [];
  private clusterId = '';

  constructor(
    private readonly name: string,
    private readonly portal: Portal,
    private readonly dice: Dice,
    private readonly enough: () => boolean,
  ) {}

  /** Leaves every operation final. */
  async run() {
    let operation;
    for (let next: Order['kind'] = 'provision'; !this.enough();) {
      const opened = await this.order(next);
      if (operation && !isFinal(operation)) await this.portal.until(operation, isFinal);
      operation = await this.attend(opened);
      next = this.after(operation);
    }
    if (operation) await this.cancel(operation);
  }

  /** Sends every order once more, long after its answer. */
  async repeatAll() {
    for (const order of this.orders) await this.portal.order(order);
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
    const copies = this.dice.pick({ once: 4, twice: 1 }) === 'twice' ? [order, order] : [order];
    const [operation] = await Promise.all(copies.map((copy) => this.portal.order(copy)));
    if (kind === 'provision') order.cluster = this.clusterId = (await this.portal.read(`/v1/clusters/${this.name}`)).id;
    return operation;
  }

  /** Gives the operation when it is final, or unfinished when the next order is to supersede it. */
  private async attend(operation) {
    // A delete is never left unfinished: the next order could not know whether the cluster still exists.
    const supersede = operation.kind === 'delete' ? 0 : 1.5;
    const whim = () => this.dice.pick({ wait: 8, cancel: 1, supersede });
    let retriedAt = 0;
    for (let mood = whim(); !isFinal(operation) && !this.enough(); mood = whim()) {
      if (mood !== 'wait') {
        await sleep(this.dice.between(0, 1) ** 2 * 2000);
        return mood === 'cancel' ? this.cancel(operation) : operation;
      }
      operation = await this.portal.until(
        operation,
        (now) => isFinal(now) || (offersRetry(now) && last(now) > retriedAt),
      );
      if (isFinal(operation) || this.dice.pick({ retry: 5, not: 1 }) === 'not') continue;
      // After a 202 it waits for the outcome. Another retry would hide the loss of this one.
      if (await this.portal.signal('retry', operation)) retriedAt = last(operation);
    }
    return operation;
  }

  private async cancel(operation) {
    await this.portal.signal('cancel', await this.portal.until(operation, () => true));
    return this.portal.until(operation, isFinal);
  }

  private after({ kind, status }): Order['kind'] {
    if (kind === 'delete') return status === 'succeeded' ? 'provision' : 'delete';
    if (kind === 'provision' && status !== 'succeeded') return 'delete';
    return this.dice.pick({ scale: 5, delete: 1 });
  }
}

function last({ events }): number {
  return events.at(-1).sequence;
}
