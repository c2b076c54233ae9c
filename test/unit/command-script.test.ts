import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, createContext, useFolder } from '../cores/command-context.js';

const dir = await useFolder();

async function withObserveScript(firstLine: string) {
  const script = join(dir, `${randomUUID()}.sh`);
  await writeFile(script, `${firstLine}\necho null\n`, { mode: 0o755 });
  return { script, ...createContext(dir, { observe: [script] }) };
}

test.for([
  ['#!/bin/sh\r', 'its first line ends in CRLF'],
  ['#!/bin/sh -e\r', 'its first line ends in CRLF'],
  ['#!/usr/bin/env sh\r', 'its first line ends in CRLF'],
  ['#!/nowhere/sh', 'the interpreter in its first line, /nowhere/sh, is missing'],
  ['#! /usr/bin/env no-such-shell', 'the interpreter in its first line, no-such-shell, is missing'],
])('a script that begins with %j fails the check and an observation, which both say: %s', async ([line, cause]) => {
  const { script, core, observe } = await withObserveScript(line);
  await expect(core.check(call())).rejects.toThrow(`The observe program ${script} cannot be run: ${cause}`);
  await expect(observe()).rejects.toThrow(`The observe program ${script} could not be run: ${cause}`);
});

test.for(['#!/bin/sh', '#! /bin/sh -e', '#!/usr/bin/env sh', '#!/usr/bin/env -S sh -e'])(
  'a script that begins with %j passes the check, and runs',
  async (line) => {
    const { core, observe } = await withObserveScript(line);
    await expect(core.check(call())).resolves.toContain('its programs and variables are there');
    expect(await observe()).toBeNull();
  },
);
