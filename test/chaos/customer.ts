// One impatient customer, who creates, scales, reshapes, upgrades and deletes one cluster name again and again.
import { setTimeout as sleep } from 'node:timers/promises';
import type { UnrulyCore } from './core.js';
import { awaitsRetry, CORES, type CoreName, FEATURES, isFinal, type Journal, type Order } from './journal.js';
import { Meddler } from './meddler.js';
import type { SeededRandom } from './random.js';
import type { RetryingClient } from './retrying-client.js';

const GROUPS = ['web', 'db', 'gpu'];
/** It is never removed, so that no removal is the last group's. */
const KEPT_GROUP = 'web';
const NEW_GROUP = 'batch';
/** Above any size that a customer or the meddler gives a group. */
const LOWEST_MAX = 100;

type Request = Pick<Order, 'kind' | 'target' | 'settings' | 'version' | 'trigger' | 'supersede'>;

const offersRetry = ({ actions, retrying }) => actions.includes('retry') && !retrying;
const lastSequence = ({ events }): number => events.at(-1).sequence;

export class Customer {
  private readonly orders: Order[] = [];
  private ordersLeft = 0;
  private cluster = { id: '', core: CORES[0] as CoreName };
  /** The cluster's operations that were left unfinished, as last seen. They may have ended since. */
  private left: any[] = [];
  /** The highest minor version that was ordered, or that the meddler gave a cluster. */
  private minor = 30;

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

  private has(feature: string) {
    return FEATURES[this.cluster.core].includes(feature);
  }

  private version({ next }: { next: boolean }) {
    return `v1.${next ? ++this.minor : this.minor}.0`;
  }

  private get meddler() {
    return new Meddler(this.cores[this.cluster.core].clusterOf(this.cluster.id));
  }

  /** Sends this many orders, and leaves every operation final. */
  async run(count: number) {
    this.ordersLeft = count;
    for (let number = 1; this.goesOn; number++) {
      const random = this.random.stream(`cluster ${number}`);
      const first = this.orders.length;
      if ((await this.provision(random)).status === 'succeeded') await this.operate(random);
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
    this.cluster = { id: '', core: random.pick({ concurrent: 3, serial: 2, old: 1 }) };
    this.left = [];
    const target = Object.fromEntries(GROUPS.map((group) => [group, random.whole(1, 9)]));
    const [settings, version] = [{ parameters: { flavor: 'first' } }, this.version({ next: false })];
    const opened = await this.order({ kind: 'provision', target, settings, version }, random);
    this.orders.at(-1)!.cluster = this.cluster.id = (await this.client.view(this.name)).id;
    const operation = await this.follow(opened, random);
    if (!this.goesOn || !offersRetry(operation)) return operation;
    const resize = { kind: 'resize', target: { web: random.whole(1, 9) }, trigger: 'manual', supersede: true } as const;
    return this.follow(await this.order(resize, random), random);
  }

  /** Works on groups and upgrades, in any order. Now and then the cluster vanishes under a last order. */
  private async operate(random: SeededRandom) {
    if (!this.has('groups')) await this.orderWhatTheCoreLacks();
    const steps = random.shuffled(['groups', random.pick({ groups: 1, upgrade: 3 })]);
    for (const [index, step] of steps.entries()) {
      if (step === 'groups') await this.workOnGroups(random.stream(`step ${index}`));
      else if (this.has('upgrade')) await this.upgrade(random.stream(`step ${index}`));
    }
    if (!this.goesOn || !random.chance(0.15)) return;
    await this.cancelLeft(({ kind }) => kind === 'upgrade', random);
    const last: Request =
      this.has('groups') && random.chance(0.4)
        ? { kind: 'set-group', target: { [KEPT_GROUP]: 20 }, settings: { max: LOWEST_MAX } }
        : { kind: 'scale', target: { [KEPT_GROUP]: 20 }, trigger: 'manual' };
    const operation = await this.order({ ...last, supersede: true }, random);
    await sleep(random.between(0, 500));
    this.meddler.delete();
    await this.follow(operation, random);
  }

  private async orderWhatTheCoreLacks() {
    const requests: Request[] = [
      { kind: 'set-group', target: { [NEW_GROUP]: 1 } },
      { kind: 'remove-group', target: { gpu: 0 } },
      { kind: 'upgrade', target: {}, version: 'v1.99.0' },
    ];
    for (const request of requests) await this.client.orderInVain(this.draft(request, `refused-${request.kind}`));
  }

  /** Two groups at the same time. Their first orders get 409 until an upgrade that was left has been canceled. */
  private async workOnGroups(random: SeededRandom) {
    const trigger = random.pick({ manual: 2, autoscale: 1 });
    const groups = random.shuffled(this.has('groups') ? [...GROUPS, NEW_GROUP] : GROUPS).slice(0, 2);
    await Promise.all([
      ...groups.map((group) => this.workOnGroup(group, trigger, random.stream(group))),
      this.cancelLeft(({ kind }) => kind === 'upgrade', random),
    ]);
  }

  private async workOnGroup(group: string, trigger: Order['trigger'], random: SeededRandom) {
    for (let left = random.whole(1, 2); left > 0; left--) {
      await sleep(random.between(0, 1) ** 2 * 3000);
      const shown = (await this.client.view(this.name)).groups.find(({ name }) => name === group);
      if (!this.goesOn) return;
      if (random.chance(0.25)) this.meddler.resize({ [group]: random.whole(0, 20) }, random);
      if (random.chance(0.05)) this.meddler.interrupt(random);
      if (this.has('upgrade') && random.chance(0.1)) this.meddler.upgrade(this.version({ next: true }));
      const supersede = this.has('concurrent-groups') || random.chance(0.5);
      const request = { ...this.requestFor(group, shown, trigger, random), supersede };
      await this.follow(await this.order(request, random), random);
    }
  }

  /** Only an order that is valid however the group's last order has ended, or ends meanwhile. */
  private requestFor(group: string, shown, preferred: Order['trigger'], random: SeededRandom): Request {
    const last = this.left.findLast(({ target }) => group in target);
    const [max, parameters] = [random.whole(LOWEST_MAX, 999), { flavor: `f${random.whole(0, 1e6)}` }];
    const target = { [group]: shown && random.chance(0.2) ? shown.total : random.whole(0, 20) };
    // Without `concurrent-groups`, another group's order may cancel an add, and the group then leaves the record.
    const mayBeAdded = shown?.adding && !(last && this.has('concurrent-groups'));
    // The view may still have a group whose removal has just succeeded.
    const mayBeRemoved = this.orders.findLast((order) => group in order.target)?.kind === 'remove-group';
    if (!shown || mayBeAdded || mayBeRemoved) return { kind: 'set-group', target, settings: { max, parameters } };

    const removal = group === KEPT_GROUP ? 0 : 3;
    const choice = this.has('groups') ? random.pick({ scale: 5, max: 2, parameters: 2, removal }) : 'scale';
    if (choice === 'removal') return { kind: 'remove-group', target: { [group]: 0 } };
    // An autoscaler's order would take over the clock of an unfinished one, which the checker does not model.
    if (choice === 'scale') return { kind: 'scale', target, trigger: last ? 'manual' : preferred };
    const settings = choice === 'max' ? { max } : { parameters };
    return { kind: 'set-group', target: random.chance(0.6) ? { [group]: null } : target, settings };
  }

  /** An upgrade gets 409 until all that was left has been canceled, but it replaces an upgrade that has stalled. */
  private async upgrade(random: SeededRandom) {
    for (let first = true; this.goesOn && (first || this.left.length > 0); first = false) {
      const version = this.version({ next: first || random.chance(0.5) });
      const [operation] = await Promise.all([
        this.order({ kind: 'upgrade', target: {}, version }, random),
        this.cancelLeft((old) => old.kind !== 'upgrade' || !awaitsRetry(old), random),
      ]);
      this.left = [];
      await this.follow(operation, random);
      if (random.chance(0.4)) return;
    }
  }

  private async cancelLeft(isInTheWay: (operation) => boolean, random: SeededRandom) {
    await sleep(random.between(0, 500));
    for (const operation of this.left.filter(isInTheWay)) {
      await this.cancel(operation);
      this.left = this.left.filter((other) => other !== operation);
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

  private draft(request: Request, suffix: string | number): Order {
    const { name, cluster } = this;
    const times = { knownAt: 0, sentAt: Date.now(), answeredAt: 0 };
    return {
      ...request,
      key: `${name}-${suffix}`,
      name,
      cluster: cluster.id,
      core: cluster.core,
      ...times,
      answers: [],
    };
  }

  private async order(request: Request, random: SeededRandom) {
    this.ordersLeft -= 1;
    const waits = this.mayHaveToWait(request);
    const observedAt = (await this.client.view(this.name))?.observedAt;
    const order = { ...this.draft(request, this.orders.length + 1), knownAt: observedAt ? Date.parse(observedAt) : 0 };
    this.orders.push(order);
    const copies = random.chance(0.2) ? [order, order] : [order];
    const [operation] = await Promise.all(copies.map((copy) => this.client.order(copy, { waits })));
    return operation;
  }

  /** Any other order must never get 409. */
  private mayHaveToWait({ kind, target }: Request) {
    if (kind === 'provision' || kind === 'delete') return false;
    // The removal that an order is to supersede may succeed at the last moment.
    if (this.left.some((old) => old.change?.action === 'remove' && Object.keys(target)[0] in old.target)) return true;
    if (kind === 'upgrade') return this.left.length > 0;
    return kind === 'resize' || !this.has('concurrent-groups') || this.left.some((old) => old.kind === 'upgrade');
  }

  /** Gives the operation when it is final, or unfinished when the customer leaves it to a later order. */
  private async follow(opened, random: SeededRandom) {
    const operation = await this.attend(opened, random);
    const replaced = ({ target }) => Object.keys(target).some((group) => group in operation.target);
    this.left = [...this.left.filter((old) => !replaced(old)), ...(isFinal(operation) ? [] : [operation])];
    return operation;
  }

  private async attend(operation, random: SeededRandom) {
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
    else if (kind === 'upgrade') this.meddler.upgrade(this.version({ next: random.chance(0.5) }));
    else this.meddler.resize(target, random, kind === 'provision' ? { ready: true } : {});
  }

  private async cancel(operation) {
    const now = await this.client.until(operation, () => true);
    if (isFinal(now)) return now;
    await this.client.signal('cancel', now);
    return this.client.until(operation, isFinal);
  }
}
