import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

const DEFINITIONS = 'workflows/definitions';
const CORE_CONTRACT = ['cores/audience', 'cores/core', 'cores/inspect'];

/** Which folders of src/ each folder may import. Only cli/ may import them all. */
const MAY_IMPORT = {
  rule: [],
  workflows: ['rule'],
  concurrency: [],
  process: ['concurrency'],
  network: ['process'],
  temporal: ['rule', DEFINITIONS, 'concurrency', 'network', 'process'],
  cores: ['rule', 'concurrency', 'config/fields', 'network'],
  config: ['rule', 'cores/registry'],
  sandbox: ['rule', 'config/fields', 'process/http-limits'],
  metrics: ['rule', DEFINITIONS],
  activities: ['rule', DEFINITIONS, 'concurrency', 'config', ...CORE_CONTRACT, 'metrics', 'temporal'],
  service: ['rule', DEFINITIONS, 'concurrency', 'process', 'temporal'],
  discovery: ['rule', DEFINITIONS, 'config', ...CORE_CONTRACT, 'service'],
  worker: [
    ...['rule', DEFINITIONS, 'concurrency', 'process', 'config', ...CORE_CONTRACT],
    ...['activities', 'discovery', 'metrics', 'network', 'service', 'temporal'],
  ],
  api: ['rule', 'concurrency', 'process', 'config', ...CORE_CONTRACT, 'service'],
  client: ['rule', 'concurrency', 'api'],
  console: ['rule', 'client'],
};

/** Temporal replays these folders, so they may import no other package, and nothing from Node. */
const REPLAYED = { rule: [], workflows: ['@temporalio/workflow', '@temporalio/common'] };

function importRules([folder, allowed]) {
  const folders = [...Object.keys(MAY_IMPORT), 'cli'].join('|');
  const patterns = [
    {
      regex: `^(\\.\\./)+(?!(${[folder, ...allowed].join('|')})[/.])(${folders})/`,
      message: `src/${folder} may import only: ${allowed.join(', ') || 'itself'}.`,
    },
  ];
  if (folder in REPLAYED) {
    const packages = REPLAYED[folder].map((name) => `|${name}$`).join('');
    patterns.push({ regex: `^(?!\\.${packages})`, message: `Temporal replays src/${folder}, so it does no I/O.` });
  }
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist', '.dogwatch'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.{ts,tsx}'], extends: [ts.configs.recommended] },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    files: ['test/**', 'bench/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { name: 'get-port', message: 'Its port can be taken before it is bound. Use test/support/ports.ts.' },
      ],
    },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      complexity: ['error', 14],
      'max-depth': ['error', 3],
      'max-lines': ['error', 300],
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ImportDeclaration[source.value="@temporalio/activity"] > ImportSpecifier[imported.name="sleep"]',
          message: "The SDK's sleep keeps each timer in memory until the activity ends.",
        },
        {
          selector: 'MemberExpression[object.name="AbortSignal"][property.name="timeout"]',
          message: 'Use withTimeout from src/concurrency/timeout.ts.',
        },
      ],
    },
  },
  Object.entries(MAY_IMPORT).map(importRules),
);
