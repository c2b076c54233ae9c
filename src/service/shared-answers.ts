// Callers who ask for the same list or count share one answer.
import { LRUCache } from 'lru-cache';
import { TimeoutError, withTimeout } from '../concurrency/timeout.js';
import type { VisibilityBudget } from './visibility-budget.js';

/** How long a caller waits for a new answer, if there is an earlier one and the budget is short. */
const PATIENCE_MS = 1000;
const MAX_AGE_MS = 60_000;
/** How many clusters and operations the earlier answers may hold together. */
const MAX_ITEMS = 10_000;

export class SharedAnswers {
  private readonly running = new Map<string, Promise<unknown>>();
  private readonly earlier = new LRUCache<string, object>({
    ttl: MAX_AGE_MS,
    maxSize: MAX_ITEMS,
    sizeCalculation: (answer) => 1 + ('items' in answer && Array.isArray(answer.items) ? answer.items.length : 0),
  });

  constructor(private readonly budget: Pick<VisibilityBudget, 'paced'>) {}

  /**
   * The answer is new, unless Temporal's rate limit holds it up. The caller then gets the last answer to the same
   * question, and the read goes on for the next caller.
   */
  async get<T extends object>(question: unknown[], read: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question);
    const answer = (this.running.get(key) as Promise<T> | undefined) ?? this.begin(key, read);
    try {
      return await withTimeout({ timeoutMs: PATIENCE_MS }, () => answer);
    } catch (error) {
      const earlier = error instanceof TimeoutError && this.budget.paced && this.earlier.get(key);
      return (earlier as T) || answer;
    }
  }

  private begin<T extends object>(key: string, read: () => Promise<T>): Promise<T> {
    const answer = read()
      .then((value) => (this.earlier.set(key, value), value))
      .finally(() => this.running.delete(key));
    this.running.set(key, answer);
    return answer;
  }
}
