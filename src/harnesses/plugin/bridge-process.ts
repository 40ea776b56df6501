// Runs in the harness's runtime, so it uses only what Bun and Node 22 both have.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { HARNESS_PID_VARIABLE, type BridgeMessage, type ClientMessage } from './protocol.ts';

export interface BridgeOptions {
  /** The path that the loader passes to the plugin. */
  launcher: string;
  harness: string;
  /** The process whose exit ends the conversations. The default is this one. */
  harnessPid?: number;
}

export type BridgeProcess = ChildProcessByStdio<Writable, Readable, null>;

export function sendMessage(bridge: BridgeProcess | undefined, message: ClientMessage): void {
  if (bridge?.stdin.writable) bridge.stdin.write(`${JSON.stringify(message)}\n`);
}

function parseMessage(line: string): BridgeMessage | undefined {
  try {
    return (JSON.parse(line) as BridgeMessage | null) ?? undefined;
  } catch {
    // A wrapper of Node, such as a version manager, may print to stdout.
    return undefined;
  }
}

/** The bridge does not keep the harness running, and exits when its stdin is closed. */
export function spawnBridge(
  { launcher, harness, harnessPid = process.pid }: BridgeOptions,
  listeners: { onMessage(message: BridgeMessage): void; onExit(): void },
): BridgeProcess {
  const bridge = spawn(launcher, ['hook', harness, 'bridge'], {
    // A conversation's directory may be deleted, and Ctrl-C in the harness's terminal must not end the bridge.
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
    env: { ...process.env, [HARNESS_PID_VARIABLE]: String(harnessPid) },
  });
  bridge.on('error', () => listeners.onExit()).on('exit', () => listeners.onExit());
  const lines = createInterface({ input: bridge.stdout }).on('line', (line) => {
    const message = parseMessage(line);
    if (message) listeners.onMessage(message);
  });
  for (const emitter of [lines, bridge.stdin, bridge.stdout]) emitter.on('error', () => undefined);
  for (const handle of [bridge, bridge.stdin, bridge.stdout]) (handle as { unref?: () => void }).unref?.();
  return bridge;
}
