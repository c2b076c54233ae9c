// Changes one cluster at the core, behind Dogwatch's back.
import type { UnrulyCore } from './core.js';
import type { SeededRandom } from './random.js';

export class Meddler {
  constructor(
    private readonly core: UnrulyCore,
    private readonly clusterId: string,
  ) {}

  /** Gives the groups sizes near these, as an autoscaler or a person would. Some of the nodes may not be ready. */
  resize(sizes: Record<string, number>, random: SeededRandom, { ready }: { ready?: true } = {}) {
    const broken = random.pick({ none: 2, some: 1 }) === 'some';
    const groups = Object.entries(sizes).map(([name, size]) => {
      const total = Math.max(0, size + random.whole(-2, 6));
      return [name, { total, ready: broken ? random.whole(0, total) : total }];
    });
    this.core.change(this.clusterId, { groups: Object.fromEntries(groups), ready });
  }

  /** The control plane is down for a while. */
  interrupt(random: SeededRandom) {
    this.core.change(this.clusterId, { ready: false });
    setTimeout(() => this.core.change(this.clusterId, { ready: true }), random.between(500, 3000)).unref();
  }

  delete() {
    this.core.change(this.clusterId, { cluster: null });
  }
}
