// Imitates the front end of a managed Temporal: it requires TLS and an API key, and denies the operator service.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect, createSecureServer, type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';

const PERMISSION_DENIED = 7;
const UNAUTHENTICATED = 16;
const NEW_KEY = ['-newkey', 'rsa:2048', '-nodes', '-days', '1'];

export async function startTlsProxy({ dir, target, apiKey }: { dir: string; target: string; apiKey: string }) {
  const openssl = (...args: string[]) => execa('openssl', ['req', '-x509', ...NEW_KEY, ...args], { cwd: dir });
  await openssl('-subj', '/CN=Test CA', '-keyout', 'ca.key', '-out', 'ca.pem');
  await openssl(
    ...['-subj', '/CN=temporal.test', '-CA', 'ca.pem', '-CAkey', 'ca.key', '-keyout', 'tls.key', '-out', 'tls.pem'],
    ...['-addext', 'subjectAltName=DNS:temporal.test', '-addext', 'basicConstraints=CA:FALSE'],
  );
  const [key, cert] = await Promise.all(['tls.key', 'tls.pem'].map((file) => readFile(join(dir, file))));

  const upstream = connect(`http://${target}`).on('error', () => {});
  /** The gRPC methods that were called without the key. */
  const keyless: string[] = [];

  function forward(stream: ServerHttp2Stream, headers: IncomingHttpHeaders) {
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (received) => (trailers = received));
    call.on('response', (reply) => {
      if (stream.destroyed) return;
      if ('grpc-status' in reply) return stream.respond(reply, { endStream: true });
      stream.respond(reply, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.destroy()).pipe(call);
  }

  const server = createSecureServer({ key, cert }).on('stream', (stream: ServerHttp2Stream, headers) => {
    stream.on('error', () => {});
    const method = headers[':path']!;
    const refuse = (code: number) =>
      stream.respond({ 'content-type': 'application/grpc', 'grpc-status': code }, { endStream: true });
    if (headers.authorization !== `Bearer ${apiKey}`) {
      keyless.push(method);
      refuse(UNAUTHENTICATED);
    } else if (method.includes('OperatorService')) refuse(PERMISSION_DENIED);
    else forward(stream, headers);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    keyless,
    /** The settings that a client needs to connect through the proxy. */
    settings: {
      TEMPORAL_ADDRESS: `127.0.0.1:${(server.address() as AddressInfo).port}`,
      TEMPORAL_API_KEY: apiKey,
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(dir, 'ca.pem'),
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    },
    close() {
      server.close();
      upstream.destroy();
    },
  };
}
