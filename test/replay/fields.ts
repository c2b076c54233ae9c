// Lists the fields of the stored types, as the compiler sees them: one line for each, such as
// "Operation.events[].by?: string". A release's list is kept beside its histories.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import ts from 'typescript';

export interface Field {
  optional: boolean;
  /** The members of its union type. */
  types: string[];
}

/** By path. */
export type Fields = Map<string, Field>;

const FOLDER = join(import.meta.dirname, '../histories');

export function currentFields(): Fields {
  const file = join(import.meta.dirname, 'stored-types.ts');
  const options = { strict: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, types: [] };
  const program = ts.createProgram([file], options);
  const checker = program.getTypeChecker();
  const roots = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!);
  const membersOf = (root: string) =>
    checker
      .getDeclaredTypeOfSymbol(roots.find(({ name }) => name === root)!)
      .getProperties()
      .map((member) => [checker.getTypeOfSymbol(member), member.name] as const);
  const shared = new Map(membersOf('Shared'));
  const fields: Fields = new Map();

  /** The type's fields, each as the end of a path and a type. Undefined stands for a field that is left out. */
  function childrenOf(type: ts.Type): [string, ts.Type][] {
    if (checker.isTupleType(type)) {
      return checker.getTypeArguments(type as ts.TypeReference).map((item, index) => [`[${index}]`, item]);
    }
    if (checker.isArrayType(type)) return [['[]', type.getNumberIndexType()!]];
    const values = type.getStringIndexType();
    if (values) return [['.*', values]];
    return type.getProperties().map((member) => [`.${member.name}`, checker.getTypeOfSymbol(member)]);
  }

  /** The variants of a union share one path, so a field that only some of them have is optional. */
  function visit(path: string, types: ts.Type[], isRoot = false) {
    const variants = types.flatMap((type) => (type.isUnion() ? type.types : [type]));
    const present = variants.filter(({ flags }) => !(flags & ts.TypeFlags.VoidLike));
    const isObject = (type: ts.Type) => type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection);
    const objects = present.filter((type) => isObject(type) && (isRoot || !shared.has(type)));
    const nameOf = (type: ts.Type) =>
      objects.includes(type) ? 'object' : (shared.get(type) ?? checker.typeToString(type));
    fields.set(path, { optional: present.length < variants.length, types: [...new Set(present.map(nameOf))].sort() });
    const children = objects.map((type) => new Map(childrenOf(type)));
    for (const key of new Set(children.flatMap((each) => [...each.keys()]))) {
      visit(
        path + key,
        children.map((each) => each.get(key) ?? checker.getUndefinedType()),
      );
    }
  }

  for (const [type, name] of [...shared, ...membersOf('Stored')]) visit(name, [type], true);
  return fields;
}

export function formatFields(fields: Fields): string {
  const lines = [...fields].map(([path, { optional, types }]) => `${path}${optional ? '?' : ''}: ${types.join(' | ')}`);
  return `${lines.map((line) => line.trimEnd()).join('\n')}\n`;
}

export function parseFields(text: string): Fields {
  const lines = [...text.matchAll(/^([^\s?:]+)(\??):(.*)$/gm)];
  return new Map(
    lines.map(([, path, mark, types]) => [path, { optional: mark === '?', types: types.match(/[^\s|]+/g) ?? [] }]),
  );
}

/** By file name. */
export async function releasedFields(): Promise<[string, Fields][]> {
  const files = (await readdir(FOLDER)).filter((file) => file.endsWith('.fields.txt'));
  return Promise.all(files.map(async (file) => [file, parseFields(await readFile(join(FOLDER, file), 'utf8'))]));
}

/** The ways in which a value that the release stored no longer fits the current types. */
export function incompatibilities(released: Fields, current: Fields): string[] {
  const problems = [...released].flatMap(([path, old]) => {
    const now = current.get(path);
    if (!now) return `${path} was renamed or removed`;
    if (old.optional && !now.optional) return `${path} must stay optional`;
    return old.types.filter((type) => !now.types.includes(type)).map((type) => `${path} no longer takes ${type}`);
  });
  for (const [path, { optional }] of current) {
    const parent = path.replace(/(\.[^.[]+|\[\d*\])$/, '');
    // A new workflow, activity or signal has no stored values yet.
    const isNewName = /^[a-z]+$/.test(parent);
    if (!released.has(path) && released.has(parent) && !optional && !isNewName) {
      problems.push(`${path} is new, so it must be optional`);
    }
  }
  return problems;
}
