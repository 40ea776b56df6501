import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { LocalGetReply } from '../../contract/local-probe.ts';
import { getErrorCode } from '../../core/errors.ts';
import { LOOPBACK_ADDRESSES, openConnection } from './connect.ts';
import { searchBody } from './search-body.ts';

export interface LocalRequest {
  port: number;
  path: string;
  /** Aborts the request, including the reading of its body. */
  signal: AbortSignal;
  /** Empty if the body is not searched. */
  text: string;
  /** Called between connecting and sending the request, when the listener is the one that will answer. */
  canSearchBody(): Promise<boolean>;
}

type FailedReply = LocalGetReply & { status: null };

const CLOSED_CONNECTION_CODES = new Set(['ECONNRESET', 'EPIPE']);

function describeFailure(error: unknown, signal: AbortSignal): FailedReply {
  if (signal.aborted) return { status: null, error: 'timeout' };
  return { status: null, error: CLOSED_CONNECTION_CODES.has(getErrorCode(error) ?? '') ? 'dropped' : 'not_http' };
}

/** A development server's certificate is rarely trusted, and the request contains no secret. */
async function startTls(socket: Socket, signal: AbortSignal): Promise<Socket | FailedReply> {
  const { connect } = await import('node:tls');
  if (socket.destroyed) return { status: null, error: 'dropped' };
  const tlsSocket = connect({ socket, servername: 'localhost', rejectUnauthorized: false }).on(
    'error',
    () => undefined,
  );
  return once(tlsSocket, 'secureConnect', { signal }).then(
    () => tlsSocket,
    (error: unknown) => describeFailure(error, signal),
  );
}

function waitForResponse(socket: Socket, { port, path, signal }: LocalRequest): Promise<IncomingMessage | Error> {
  const headers = { host: `localhost:${port}`, accept: '*/*', 'accept-encoding': 'identity', 'user-agent': 'heed' };
  return new Promise((resolve) => {
    request({ createConnection: () => socket, path, headers, signal }, resolve)
      .on('error', resolve)
      .on('upgrade', resolve)
      .end();
  });
}

async function sendRequest(
  address: string,
  localRequest: LocalRequest,
  { tls }: { tls: boolean },
): Promise<LocalGetReply> {
  const { port, text, signal } = localRequest;
  const connection = await openConnection(address, port);
  if (typeof connection === 'string') return { status: null, error: connection };
  try {
    const socket = tls ? await startTls(connection, signal) : connection;
    if ('status' in socket) return socket;
    const isDenied = text !== '' && !(await localRequest.canSearchBody());
    if (socket.destroyed) return { status: null, error: 'dropped' };
    const response = await waitForResponse(socket, localRequest);
    if (response instanceof Error) return describeFailure(response, signal);
    const status = response.statusCode ?? 0;
    if (isDenied) return { status, tls, text: 'denied' };
    return { status, tls, text: text ? await searchBody(response, text) : null };
  } finally {
    connection.destroy();
  }
}

/** A TLS server closes the connection on a plain request, or answers it with an alert or with status 400. */
const mayNeedTls = (reply: LocalGetReply): boolean =>
  reply.status === null ? reply.error === 'dropped' || reply.error === 'not_http' : reply.status === 400;

/** Sends one GET to the first loopback address that answers, and follows no redirect. */
export async function sendLocalGet(localRequest: LocalRequest): Promise<LocalGetReply> {
  let result: LocalGetReply = { status: null, error: 'refused' };
  for (const address of LOOPBACK_ADDRESSES) {
    const plainReply = await sendRequest(address, localRequest, { tls: false });
    const tlsReply = mayNeedTls(plainReply) ? await sendRequest(address, localRequest, { tls: true }) : undefined;
    // Node reports a server that speaks first as a dropped connection, and the TLS attempt tells the two apart.
    const isPlainDropped = plainReply.status === null && plainReply.error === 'dropped';
    const reply = tlsReply && (tlsReply.status || isPlainDropped) ? tlsReply : plainReply;
    if (reply.status !== null || reply.error === 'timeout') return reply;
    if (reply.error !== 'refused') result = reply;
  }
  return result;
}
