/** The message is complete, and meant for the user. */
export class ConfigError extends Error {
  override name = 'ConfigError';
}

/** Like `map`, but goes on after a `ConfigError`, and then throws one with a line for each. */
export function mapAll<Item, Result>(items: Item[], read: (item: Item, index: number) => Result): Result[] {
  const faults: string[] = [];
  const results = items.flatMap((item, index) => {
    try {
      return [read(item, index)];
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      faults.push(error.message);
      return [];
    }
  });
  if (faults.length > 0) throw new ConfigError(faults.join('\n'));
  return results;
}
