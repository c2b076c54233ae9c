// Reads a YAML file in time that is linear in its size. The package "yaml" is quadratic in keys and in aliases.
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import yaml, { type LoadOptions, type Type } from 'js-yaml';
import { formatSize, readLimited, TooLarge } from './files.js';

/** YAML 1.2, in which a date is text, with merge keys. The package's declarations lack `types`. */
const SCHEMA = yaml.CORE_SCHEMA.extend({ implicit: [(yaml as unknown as { types: { merge: Type } }).types.merge] });

/** Null for a file that holds nothing but comments and whitespace. A syntax error's message quotes the file. */
export async function readYaml(path: string, maxBytes: number, { duplicateKeys = false } = {}): Promise<unknown> {
  const text = legacyHookDecode(await readLimited(path, maxBytes));
  const message = `${path} is larger than the limit of ${formatSize(maxBytes)} once its aliases are expanded`;
  const countAlias = sizeCounter(maxBytes, message);
  // An alias is a node of no kind. It is counted at once, because one that is a key is turned into text.
  const listener: LoadOptions['listener'] = (event, { kind, result }) => {
    if (event === 'close' && kind === null && result !== null) countAlias(result);
  };
  const options = { schema: SCHEMA, json: duplicateKeys, listener, maxTotalMergeKeys: maxBytes };
  const content = yaml.load(text, options) ?? null;
  // This also finds an alias inside its own anchor.
  sizeCounter(maxBytes, message)(content);
  return content;
}

/** Returns a function that adds up the sizes of values, each at most the length of its shortest YAML. */
function sizeCounter(maxBytes: number, message: string): (value: unknown) => void {
  let size = 0;
  return (root) => {
    for (const pending = [root]; pending.length > 0;) {
      const value = pending.pop();
      if (typeof value === 'string') size += value.length;
      if (typeof value === 'object' && value !== null) {
        for (const [key, item] of Object.entries(value)) {
          size += Array.isArray(value) ? 1 : key.length + 1;
          pending.push(item);
        }
      }
      if (size > maxBytes) throw new TooLarge(message);
    }
  };
}
