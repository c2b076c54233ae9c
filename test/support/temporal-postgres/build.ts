import { goBuild } from '../go-build.js';

/** Returns the folder that holds Temporal's server and its schema tool. They are optimised, for the benchmark. */
export function buildTemporal(): Promise<string> {
  return goBuild({
    name: 'temporal-server',
    title: "Temporal's server",
    module: new URL('.', import.meta.url),
    flags: ['-tags=disable_grpc_modules'],
    programs: { 'temporal-server': 'server', 'temporal-sql-tool': 'tools/sql' },
    root: 'go.temporal.io/server/cmd',
  });
}
