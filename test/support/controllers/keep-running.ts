// `npm run controllers`: keeps the management cluster running until it is interrupted, so that test runs can attach.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { ADDRESS_FILE, startControllers } from './management-cluster.js';

const { address, close, crashes } = await startControllers();
let interrupted = false;
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (interrupted = true));

await writeFile(join(address.dir, ADDRESS_FILE), JSON.stringify(address));
console.log(`Cluster API's controllers are running. Press Ctrl-C to stop them.
  DOGWATCH_CONTROLLERS=${address.dir} npm run test:controllers
  kubectl --kubeconfig ${join(address.dir, 'admin')} get clusters --all-namespaces`);

while (!interrupted && crashes().length === 0) await setTimeout(500);
if (!interrupted) {
  console.error(crashes().join('\n'));
  process.exitCode = 1;
}
await close();
