// Changes one cluster at the core, behind Dogwatch's back.
import type { UnrulyCluster } from './cluster.js';
import type { SeededRandom } from './random.js';

export class Meddler {
  constructor(private readonly cluster: UnrulyCluster) {}

  /** Gives the groups sizes near these, as an autoscaler or a person would. Some of the nodes may not be ready. */
  resize(sizes: Record<string, number>, random: SeededRandom, { ready }: { ready?: true } = {}) {
    const broken = random.pick({ none: 2, some: 1 }) === 'some';
    const groups = Object.entries(sizes).map(([name, size]) => {
      const total = Math.max(0, size + random.whole(-2, 6));
      return [name, { total, ready: broken ? random.whole(0, total) : total }];
    });
    this.cluster.change({ groups: Object.fromEntries(groups), ready });
  }

  /** The control plane is down for a while. */
  interrupt(random: SeededRandom) {
    this.cluster.change({ ready: false });
    setTimeout(() => this.cluster.change({ ready: true }), random.between(500, 3000)).unref();
  }

  /** Every node has this version at once. */
  upgrade(version: string) {
    this.cluster.upgrade(version);
  }

  delete() {
    this.cluster.change({ cluster: null });
  }
}
