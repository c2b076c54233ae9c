/**
 * Runs one call at a time per key. Those who ask while it runs share the next call, never the running one, so no answer
 * is older than its question.
 */
export class Turns<T> {
  private readonly lanes = new Map<string, { running: Promise<T>; next?: Promise<T> }>();

  take(key: string, call: () => Promise<T>): Promise<T> {
    const lane = this.lanes.get(key);
    if (!lane) return this.begin(key, call);
    const begin = (): Promise<T> => this.begin(key, call);
    return (lane.next ??= lane.running.then(begin, begin));
  }

  private begin(key: string, call: () => Promise<T>): Promise<T> {
    const lane: { running: Promise<T>; next?: Promise<T> } = {
      running: call().finally(() => {
        if (!lane.next) this.lanes.delete(key);
      }),
    };
    this.lanes.set(key, lane);
    return lane.running;
  }
}
