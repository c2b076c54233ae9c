import { createHash } from 'node:crypto';

/** Seeded choices. Each actor has a stream of its own, so that its choices do not depend on the others' timing. */
export class SeededRandom {
  private draws = 0;

  constructor(private readonly seed: string) {}

  stream(name: string) {
    return new SeededRandom(`${this.seed}/${name}`);
  }

  between(low: number, high: number) {
    const fraction = createHash('sha256').update(`${this.seed}#${this.draws++}`).digest().readUInt32BE() / 2 ** 32;
    return low + fraction * (high - low);
  }

  /** Both ends are included. */
  whole(low: number, high: number) {
    return Math.floor(this.between(low, high + 1));
  }

  chance(probability: number) {
    return this.between(0, 1) < probability;
  }

  /** One of the keys, as likely as its weight. */
  pick<T extends string>(weights: Record<T, number>): T {
    const entries = Object.entries(weights) as [T, number][];
    const total = entries.reduce((sum, [, weight]) => sum + weight, 0);
    let left = this.between(0, total);
    return entries.find(([, weight]) => (left -= weight) < 0)![0];
  }

  shuffled<T>(items: T[]) {
    const ranked = items.map((item) => ({ item, rank: this.between(0, 1) }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
