/** The message is complete, and meant for the user. */
export class ConfigError extends Error {
  override name = 'ConfigError';
}

/** Like `map`, but continues after a `ConfigError`, and then throws one `ConfigError` with a line for each problem. */
export function mapAll<Item, Result>(items: Item[], read: (item: Item, index: number) => Result): Result[] {
  const problems: string[] = [];
  const results = items.flatMap((item, index) => {
    try {
      return [read(item, index)];
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      problems.push(error.message);
      return [];
    }
  });
  if (problems.length > 0) throw new ConfigError(problems.join('\n'));
  return results;
}
