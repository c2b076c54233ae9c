// Validates a list that arrives as pages of JSON, from an HTTP core or from a list program.
import { z } from 'zod';
import { LIMITS } from '../rule/limits.js';
import type { Listing, ListItem } from './core.js';
import { factsFrom, firstProblem, ifValid } from './facts.js';

export const MAX_LIST_PAGE_MIB = 64;
const MAX_PAGES = 10_000;
const MAX_ITEMS = 100_000;
const MAX_PROBLEMS = 100;

/** A database's row number often serves as an id or a cursor. */
const textOrNumber = z.union([z.string(), z.int().transform(String)], 'must be text');

const pageSchema = z.object({
  // Go writes an empty list as null.
  items: z.array(z.unknown(), 'must be a list').nullable(),
  nextCursor: textOrNumber.nullish(),
});

const identitySchema = z.object({
  id: textOrNumber.pipe(
    z.string().max(LIMITS.externalId).refine(isAddressable, 'cannot be empty, ".", ".." or broken Unicode'),
  ),
  name: z.string('must be text'),
  tenant: ifValid(z.string()),
});

const hint = ifValid(textOrNumber.pipe(z.string().max(LIMITS.externalId)));
const hintSchema = z.object({ id: hint, name: hint }).catch({});

export interface ListPage {
  /** Text stands for a malformed item, and says what is wrong with it. */
  items: (ListItem | string)[];
  nextCursor?: string;
}

/** False for the ids that no escaping can keep as one segment of a URL's path. */
export function isAddressable(id: string): boolean {
  return !/^\.{0,2}$|\p{Surrogate}/u.test(id);
}

export function listPageFrom(json: unknown): ListPage {
  const result = pageSchema.safeParse(json);
  if (!result.success) {
    throw new Error(`The core's list is not of the form {items, nextCursor}: ${firstProblem(result.error)}`);
  }
  const items = result.data.items ?? [];
  requireWithinLimit(items.length);
  return { items: items.map(itemFrom), nextCursor: result.data.nextCursor || undefined };
}

/** Throws unless it reaches the last page. The first page has no cursor. */
export async function readAllPages(readPage: (cursor?: string) => Promise<ListPage>): Promise<Listing> {
  const pages: ListPage[] = [];
  const cursors = new Set<string>();
  for (let cursor: string | undefined, count = 0; pages.length < MAX_PAGES;) {
    const page = await readPage(cursor);
    pages.push(page);
    count += page.items.length;
    requireWithinLimit(count);
    cursor = page.nextCursor;
    if (cursor === undefined) return listingOf(pages);
    if (cursors.has(cursor)) throw new Error("The core's list never ends, because it gave the same nextCursor twice.");
    cursors.add(cursor);
  }
  throw new Error(`The core's list has more than ${MAX_PAGES} pages.`);
}

/** Of several items with one id, the first counts. */
export function listingOf(pages: ListPage[]): Listing {
  const items = new Map<string, ListItem>();
  const problems: string[] = [];
  for (const item of pages.flatMap((page) => page.items)) {
    if (typeof item === 'string') problems.push(item);
    else if (items.has(item.id)) problems.push(`The id "${item.id}" is listed again, and only its first item counts.`);
    else items.set(item.id, item);
  }
  const untold = problems.splice(MAX_PROBLEMS).length;
  return {
    items: [...items.values()],
    problems: untold ? [...problems, `${untold} more items are left out.`] : problems,
  };
}

function requireWithinLimit(items: number): void {
  if (items > MAX_ITEMS) throw new Error(`The core lists more than ${MAX_ITEMS} clusters.`);
}

function itemFrom(json: unknown): ListItem | string {
  const identity = identitySchema.safeParse(json);
  if (!identity.success) return `An item${hintAt(json)} is left out: ${firstProblem(identity.error)}`;
  try {
    return { ...identity.data, facts: factsFrom(json) };
  } catch (error) {
    return `The cluster "${identity.data.id}" is left out. ${(error as Error).message}`;
  }
}

/** Helps a person find an item that lacks a valid id or name. */
function hintAt(json: unknown): string {
  const { id, name } = hintSchema.parse(json);
  if (id) return ` with the id "${id}"`;
  return name ? ` with the name "${name}"` : '';
}
