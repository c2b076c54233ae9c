import { Client, Connection } from '@temporalio/client';
import { type Duration, msToTs } from '@temporalio/common';

/** The retries of a call to a server that is still starting. */
export const PATIENCE = { retries: 300, factor: 1, minTimeout: 200 };

/** A client that connects at its first call. It is never closed, since a retry on a closed connection throws. */
export function temporalClient(address: string, namespace = 'default') {
  // A page of a long history can be over gRPC's default of 4 MiB.
  const channelArgs = { 'grpc.max_receive_message_length': -1, 'grpc.max_reconnect_backoff_ms': 500 };
  return new Client({ namespace, connection: Connection.lazy({ address, channelArgs }) });
}

export async function registerNamespace(address: string, namespace: string, retention: Duration = '1 day') {
  const workflowExecutionRetentionPeriod = msToTs(retention);
  await temporalClient(address).workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod });
}
