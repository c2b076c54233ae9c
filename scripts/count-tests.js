// Names the failed tests of the Vitest reports in a folder, and prints "N passed, N failed". The second argument is the
// exit code of the whole run, so that a step which is not a test, such as the linter, counts as a failure too.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const [folder, exitCode] = process.argv.slice(2);
const reports = readdirSync(folder).map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')));
const sum = (key) => reports.reduce((total, report) => total + report[key], 0);

for (const file of reports.flatMap((report) => report.testResults)) {
  for (const test of file.assertionResults.filter(({ status }) => status === 'failed')) {
    console.log(`FAILED ${file.name}: ${test.fullName}\n  ${test.failureMessages[0]?.slice(0, 500)}`);
  }
}

const passed = sum('numPassedTests');
const skipped = sum('numPendingTests') + sum('numTodoTests');
const failed = Math.max(sum('numFailedTests'), exitCode === '0' ? 0 : 1);
console.log(`${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`);
process.exitCode = passed > 0 && failed + skipped === 0 ? 0 : 1;
