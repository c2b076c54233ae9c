// Queries Temporal's visibility store, which needs no Temporal worker and may lag a little.
import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { LABEL_PREFIX } from '../rule/limits.js';
import { Refused } from '../rule/refusal.js';
import { withDeadline } from '../temporal/calls.js';
import { withoutLimitRetries } from '../temporal/limits.js';
import type { Page, Paging } from './cluster-service.js';
import { type Execution, executionOf } from './memo.js';
import { VisibilityBudget } from './visibility-budget.js';

const LIST_TIMEOUT_MS = 5000;
const SCAN_PAGE_SIZE = 100;
/** After this many calls, a page that is not full is returned with its cursor. */
const MAX_CALLS_FOR_PAGE = 10;

/** A query, and the part of a filter that no search attribute can answer. */
export interface Search<T> {
  terms: string[];
  /** Gives one result for each workflow, in order. Null leaves the workflow out. */
  select(executions: Execution[]): Promise<(T | null)[]>;
  /** The values by which `select` filters. A cursor fits only the same values. */
  selectsBy: (string | number | undefined)[];
}

const budgets = new WeakMap<Client, VisibilityBudget>();

/** A process has one client, so all of its lists and counts share one budget. */
export function budgetOf(client: Client): VisibilityBudget {
  const budget = budgets.get(client) ?? new VisibilityBudget();
  budgets.set(client, budget);
  return budget;
}

export class Visibility {
  private readonly client: Client;
  private readonly budget: VisibilityBudget;

  /** `caller` is whose share of the budget the calls use. */
  constructor(
    client: Client,
    private readonly caller: string,
  ) {
    this.client = withoutLimitRetries(client);
    this.budget = budgetOf(client);
  }

  async count(terms: string[]): Promise<number> {
    const { workflowService, options } = this.client;
    const request = { namespace: options.namespace, query: terms.join(' AND ') };
    return (await this.call(() => workflowService.countWorkflowExecutions(request))).count.toNumber();
  }

  /** `salt` enters the checksum of the cursor. */
  async page(terms: string[], { limit, cursor }: Paging, salt = ''): Promise<Page<Execution>> {
    const { workflowService, options } = this.client;
    const query = terms.join(' AND ');
    const nextPageToken = cursor ? tokenIn(cursor, query + salt) : undefined;
    const reply = await this.call(() =>
      workflowService.listWorkflowExecutions({ namespace: options.namespace, query, pageSize: limit, nextPageToken }),
    );
    const items = reply.executions.map(executionOf);
    return { items, nextCursor: reply.nextPageToken.length > 0 ? cursorOf(reply.nextPageToken, query + salt) : null };
  }

  /** Each page is fetched only when the one before it has been used. */
  async *pages(terms: string[], limit = SCAN_PAGE_SIZE): AsyncGenerator<Execution[]> {
    for (let cursor: string | null = ''; cursor !== null;) {
      const page: Page<Execution> = await this.page(terms, { limit, cursor });
      yield page.items;
      cursor = page.nextCursor;
    }
  }

  /** Reads on until the page is full. */
  async search<T>(search: Search<T>, { limit, cursor = '' }: Paging): Promise<Page<T>> {
    const found: Page<T> = { items: [], nextCursor: cursor };
    let size = limit;
    for (
      let calls = 0;
      calls < MAX_CALLS_FOR_PAGE && found.nextCursor !== null && found.items.length < limit;
      calls++
    ) {
      const page = await this.page(search.terms, { limit: size, cursor: found.nextCursor }, search.selectsBy.join(''));
      const results = await search.select(page.items);
      const surplus = results.flatMap((result, index) => (result ? index : []))[limit - found.items.length];
      // Temporal has a cursor only for the end of a page, so a page with too many results is read again, shorter.
      size = surplus ?? SCAN_PAGE_SIZE;
      if (surplus !== undefined) continue;
      found.items.push(...results.filter((result) => result !== null));
      found.nextCursor = page.nextCursor;
    }
    return found;
  }

  private call<T>(call: () => Promise<T>): Promise<T> {
    return this.budget.run(this.caller, () => withDeadline(this.client, LIST_TIMEOUT_MS, call));
  }
}

/** Only the characters of DNS labels enter a visibility query, so nothing in one needs escaping. */
export function label(value: string): string {
  if (!LABEL_PREFIX.test(value)) throw new Refused({ code: 'invalid', message: 'A filter must be a-z, 0-9 and "-".' });
  return `'${value}'`;
}

/** The checksum turns a mangled cursor, or one from another list, into a 400 instead of an error from Temporal. */
function cursorOf(token: Uint8Array, query: string): string {
  const checksum = createHash('sha256').update(query).update(token).digest('base64url').slice(0, 8);
  return `${checksum}${Buffer.from(token).toString('base64url')}`;
}

function tokenIn(cursor: string, query: string): Uint8Array {
  const token = Buffer.from(cursor.slice(8), 'base64url');
  if (cursorOf(token, query) === cursor) return token;
  throw new Refused({ code: 'invalid', message: 'cursor: not a nextCursor of this list with these filters' });
}
