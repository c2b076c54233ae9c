import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { httpCore } from '../../src/cores/http/core.js';
import { FEATURES } from '../../src/rule/facts.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { describeContract } from '../support/contract.js';

describeContract(
  'the sandbox, through the HTTP core,',
  async () => {
    const dataDir = await mkdtemp(join(tmpdir(), 'dogwatch-contract-'));
    const logger = pino({ level: 'silent' });
    const sandbox = await startSandbox({ dataDir, speed: 300, host: '127.0.0.1', port: 0, logger });
    return {
      core: httpCore({ url: sandbox.url, timeout: 10_000 }, FEATURES),
      close: () => sandbox.close().then(() => rm(dataDir, { recursive: true })),
    };
  },
  {
    features: FEATURES,
    groupParameters: { machine: 'large' },
    upgradeTo: 'v1.35.0',
    failingParameters: { sandbox: { provision: 'fail' } },
  },
);
