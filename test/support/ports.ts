// Ports for programs that bind them later, or bind them again after a restart.
import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { checkFree, listen, LOOPBACK } from '../../src/process/ports.js';

/**
 * The kernel gives an unbound ephemeral port to any outgoing connection and to any listener on port 0. These ports and
 * their claims lie below that range, which starts at 32768 on Linux and at 49152 on macOS. They also lie below
 * 19000, from where Cluster API's in-memory provider takes its own ports.
 */
const [FIRST, COUNT] = [11_000, 4000];

/**
 * Returns a free port that no other test gets while this process lives. The claim on a port is a listener on its twin,
 * `COUNT` higher, so other processes see it, and it ends however this process ends.
 */
export async function reservePort(startAt = FIRST + randomInt(COUNT)) {
  let cause;
  for (let step = 0; step < COUNT; step++) {
    const port = FIRST + ((startAt - FIRST + step) % COUNT);
    const claim = createServer().unref();
    try {
      await listen(claim, { host: LOOPBACK, port: port + COUNT });
      await checkFree({ host: LOOPBACK, port });
      return port;
    } catch (error) {
      cause = error;
      claim.close();
    }
  }
  throw new Error(`No port from ${FIRST} to ${FIRST + COUNT - 1} is free.`, { cause });
}
