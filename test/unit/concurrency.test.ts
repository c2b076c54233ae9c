import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { SingleFlight } from '../../src/concurrency/single-flight.js';
import { TimeoutError, withTimeout } from '../../src/concurrency/timeout.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const after = <T>(milliseconds: number, value: T) => new Promise<T>((done) => setTimeout(done, milliseconds, value));

describe('withTimeout', () => {
  const ignoresItsSignal = () => vi.fn<(signal: AbortSignal) => Promise<never>>(() => new Promise(() => {}));

  test('ends at the timeout, and aborts work that ignores its signal', async () => {
    const work = ignoresItsSignal();
    const outcome = withTimeout({ timeoutMs: 5000 }, work).catch((error) => error);
    await vi.advanceTimersByTimeAsync(5000);
    expect(await outcome).toBeInstanceOf(TimeoutError);
    expect((await outcome).message).toBe('no answer within 5 s');
    expect(work.mock.calls[0][0].reason).toBe(await outcome);
  });

  test("ends with the caller's reason, and never begins work for a caller who has given up", async () => {
    const [caller, work, reason] = [new AbortController(), ignoresItsSignal(), new Error('gave up')];
    const outcome = withTimeout({ signal: caller.signal }, work);
    caller.abort(reason);
    await expect(outcome).rejects.toBe(reason);
    expect(work.mock.calls[0][0].aborted).toBe(true);
    await expect(withTimeout({ signal: caller.signal }, work)).rejects.toBe(reason);
    expect(work).toHaveBeenCalledOnce();
  });

  test('leaves no timer and no listener behind', async () => {
    const options = { timeoutMs: 5000, signal: new AbortController().signal };
    expect(await withTimeout(options, async () => 7)).toBe(7);
    await expect(withTimeout(options, () => Promise.reject(new Error('no')))).rejects.toThrow('no');
    expect([vi.getTimerCount(), getEventListeners(options.signal, 'abort')]).toEqual([0, []]);
  });
});

describe('SingleFlight', () => {
  /** Each call takes a second, and gives its number. */
  function counting(flights = new SingleFlight<number>()) {
    let calls = 0;
    return (key = 'a') => flights.run(key, () => after(1000, ++calls));
  }

  test('callers who arrive during a call share the next one, and another key does not wait', async () => {
    const run = counting();
    const early = [run(), run()];
    await vi.advanceTimersByTimeAsync(500);
    const late = [run(), run(), run('b')];
    await vi.advanceTimersByTimeAsync(1500);
    expect(await Promise.all([...early, ...late])).toEqual([1, 1, 3, 3, 2]);
  });

  test('a call that fails does not fail the next', async () => {
    const flights = new SingleFlight<number>();
    await expect(flights.run('a', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
    expect(await flights.run('a', async () => 2)).toBe(2);
  });

  test('the owner decides when the next call begins', async () => {
    const run = counting(new SingleFlight(() => after(100, null)));
    void run();
    await vi.advanceTimersByTimeAsync(10);
    const second = run();
    await vi.advanceTimersByTimeAsync(1090);
    expect(await second).toBe(2);
  });
});
