import type { Socket } from 'node:net';
import { setImmediate as yieldToEventLoop, setTimeout as sleep } from 'node:timers/promises';
import type { PortState } from '../../contract/local-probe.ts';
import { CallError } from '../call-error.ts';
import { LOOPBACK_ADDRESSES, openConnection } from './connect.ts';

/** A port forwarder accepts a connection before it tries its target, and closes it within this time if that fails. */
const HOLD_MS = 250;

async function classifyConnection(socket: Socket): Promise<PortState> {
  const serverAction = new Promise<PortState>((resolve) => {
    socket.once('data', () => resolve('open'));
    for (const event of ['end', 'error']) socket.once(event, () => resolve('dropped'));
  });
  const waitForHold = async (): Promise<PortState> => {
    await sleep(HOLD_MS, undefined, { ref: false });
    // Timers run before I/O, so a close that arrived during a stall of the event loop is still unread.
    await yieldToEventLoop();
    return 'open';
  };
  try {
    return await Promise.race([serverAction, waitForHold()]);
  } finally {
    socket.destroy();
  }
}

/** Sends no data. A port is open if its server sends data, or keeps the connection open for `HOLD_MS`. */
export async function readPortState(port: number): Promise<PortState> {
  let result: PortState = 'refused';
  for (const address of LOOPBACK_ADDRESSES) {
    const connection = await openConnection(address, port);
    if (connection === 'timeout') throw new CallError('timeout', `the connection to port ${port} timed out`);
    const state = typeof connection === 'string' ? connection : await classifyConnection(connection);
    if (state === 'open') return state;
    if (state === 'dropped') result = state;
  }
  return result;
}
