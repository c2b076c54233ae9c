// Properties of the source tree that ESLint's import rules cannot hold.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

const withoutExtension = (path: string) => path.replace(/\.(tsx?|js)$/, '');

test('no module imports itself through others, not even for a type', () => {
  const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file));
  const imports = new Map(
    files.map((file) => {
      const { importedFiles } = ts.preProcessFile(readFileSync(join('src', file), 'utf8'));
      const relative = importedFiles.filter(({ fileName }) => fileName.startsWith('.'));
      return [withoutExtension(file), relative.map(({ fileName }) => withoutExtension(join(dirname(file), fileName)))];
    }),
  );
  expect(imports.get('cli/main')).toContain('cli/commands/dev');
  const acyclic = new Set<string>();
  function visit(module: string, path: string[]) {
    if (path.includes(module)) expect.fail([...path.slice(path.indexOf(module)), module].join(' imports '));
    if (acyclic.has(module)) return;
    for (const next of imports.get(module) ?? []) visit(next, [...path, module]);
    acyclic.add(module);
  }
  for (const module of imports.keys()) visit(module, []);
});

test('a new kind of operation does not compile until its row is written', () => {
  const file = 'src/rule/kinds.ts';
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es2023.d.ts'], types: [] };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (path) => readFile(path)?.replace("KINDS = ['", "KINDS = ['hibernate', '");
  const program = ts.createProgram([file], options, host);
  const errors = program.getSemanticDiagnostics(program.getSourceFile(file));
  const messages = errors.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '));
  expect(messages).toContainEqual(expect.stringContaining("Property 'hibernate' is missing"));
});
