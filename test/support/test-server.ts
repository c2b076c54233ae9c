// Finds the program of Temporal's time-skipping test server.
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type EphemeralServerExecutable, TestWorkflowEnvironment } from '@temporalio/testing';
import { execa } from 'execa';
import pRetry from 'p-retry';
import which from 'which';
import { cachedFolder } from './cache.js';

const VERSION = '1.38.0';

const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>dogwatch</groupId>
  <artifactId>test-server</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.temporal</groupId>
      <artifactId>temporal-test-server</artifactId>
      <version>${VERSION}</version>
    </dependency>
  </dependencies>
</project>
`;

// The SDK ends only its own child, hence exec. It waits just 5 s for the port, hence the flags for a quick start.
const WRAPPER = `#!/bin/sh
exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto -Xmx512m -cp "$(dirname "$0")/lib/*" io.temporal.testserver.TestServer "$@"
`;

/** Throws, with the cause, where no program can be had. A setting that names no file is the user's mistake. */
export async function findTestServer(setting: string | undefined): Promise<EphemeralServerExecutable> {
  if (setting === 'none') throw new Error('DOGWATCH_TEST_SERVER is "none"');
  if (setting) return { type: 'existing-path', path: resolve(setting) };
  const tools = await Promise.all(['mvn', 'java', 'sh'].map((name) => which(name, { nothrow: true })));
  if (tools.every(Boolean)) return { type: 'existing-path', path: await fromMavenCentral() };

  const download = { type: 'cached-download' } as const;
  await (await TestWorkflowEnvironment.createTimeSkipping({ server: { executable: download } })).teardown();
  return download;
}

/** Java can miss the SDK's 5 s on a loaded machine. */
export function startTestServer(executable: EphemeralServerExecutable): Promise<TestWorkflowEnvironment> {
  return pRetry(() => TestWorkflowEnvironment.createTimeSkipping({ server: { executable } }), { retries: 4 });
}

async function fromMavenCentral(): Promise<string> {
  const folder = await cachedFolder(`test-server-${VERSION}`, async (cwd) => {
    console.error(`Fetching io.temporal:temporal-test-server:${VERSION} with Maven...`);
    await writeFile(join(cwd, 'pom.xml'), POM);
    await writeFile(join(cwd, 'test-server'), WRAPPER, { mode: 0o755 });
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
    const args = ['--batch-mode', '--quiet', goal, '-DincludeScope=runtime', '-DoutputDirectory=lib'];
    await execa('mvn', args, { cwd, timeout: 240_000 });
  });
  return join(folder, 'test-server');
}
