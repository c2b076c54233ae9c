// Installs and builds whatever is missing or out of date. This script runs before any package is installed, so it
// imports only Node's own modules.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => execSync(command, { stdio: ['ignore', process.stderr, process.stderr] });

// npm runs this script as `prepare`: after an install, before a pack, and on the first npx in a clone.
const underNpm = process.env.npm_lifecycle_event === 'prepare';

if (!underNpm && changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing packages...');
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund');
}

const sources = ['package-lock.json', 'src', ...readdirSync('src', { recursive: true }).map((path) => `src/${path}`)];
if (changedAt('dist/workflow-bundle.js') < Math.max(...sources.map(changedAt))) {
  console.error('Building...');
  run('npm run --silent build');
}
