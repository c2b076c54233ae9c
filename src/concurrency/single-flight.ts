interface Flight<T> {
  /** Resolves when the next call may begin. */
  free: Promise<unknown>;
  /** The call that has not begun yet. */
  next?: Promise<T>;
}

/**
 * Runs one call at a time for each key. Callers who arrive during a call share the next call, never the running one,
 * so no caller gets an answer from before its own write.
 */
export class SingleFlight<T> {
  private readonly flights = new Map<string, Flight<T>>();

  /** `untilNext` is given a promise of the running call's end, and says when the next call may begin. */
  constructor(private readonly untilNext = (ended: Promise<unknown>): Promise<unknown> => ended) {}

  run(key: string, call: () => Promise<T>): Promise<T> {
    const flight = this.flights.get(key) ?? { free: Promise.resolve() };
    this.flights.set(key, flight);
    return (flight.next ??= flight.free.then(() => {
      flight.next = undefined;
      const result = call();
      flight.free = this.untilNext(Promise.allSettled([result])).then(() => {
        if (!flight.next) this.flights.delete(key);
      });
      return result;
    }));
  }
}
