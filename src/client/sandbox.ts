import { accessSync, constants, readFileSync } from 'node:fs';
import { Refusal, type RefusalCode } from '../contract/refusal.ts';
import { getErrorCode, isPermissionError } from '../core/errors.ts';
import type { Home } from './home.ts';

export const START_HINT =
  "A sandboxed command cannot start it. Heed's MCP tools run outside the sandbox and start it, as does `heed doctor` in a person's terminal.";

const formatCodexHint = (setting: string): string =>
  `In Codex, a person can set \`sandbox_mode = "workspace-write"\` in ~/.codex/config.toml, and \`${setting}\` in its table \`[sandbox_workspace_write]\`, and then restart Codex.`;

export const NETWORK_HINT = formatCodexHint('network_access = true');
export const WRITE_HINT = formatCodexHint('exclude_slash_tmp = false');

/** Whether a connection failed because this process may not use the network. */
export const isNetworkDenied = (error: unknown): boolean =>
  isPermissionError(error) || getErrorCode(error) === 'ENETUNREACH';

export const createSandboxRefusal = (code: RefusalCode, message: string): Refusal =>
  new Refusal(code, message, { sandboxed: true });

export const isSandboxRefusal = (error: unknown): error is Refusal =>
  error instanceof Refusal && error.detail?.['sandboxed'] === true;

/** Returns undefined unless `error` is a write to a read-only mount, which is how a Linux sandbox protects a path. */
export function toReadOnlyRefusal(error: unknown): Refusal | undefined {
  if (getErrorCode(error) !== 'EROFS') return undefined;
  const { path = 'The file system' } = error as NodeJS.ErrnoException;
  return createSandboxRefusal(
    'not_permitted',
    `${path} is read-only for this command. If a sandbox is the cause, a person can run the command in their own terminal.`,
  );
}

export function isWriteDenied(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return false;
  } catch (error) {
    return isPermissionError(error);
  }
}

/** Detects a Codex sandbox that can write to the home. A variable would also be inherited by unconfined processes. */
function isInCodexPidNamespace(): boolean {
  try {
    return readFileSync('/proc/1/cmdline', 'utf8').split('\0', 1)[0]?.endsWith('codex-linux-sandbox') ?? false;
  } catch {
    return false;
  }
}

/** Whether a harness confines this process. Process ids then mean nothing, and a detached child may not outlive it. */
export const isSandboxed = (home: Home): boolean => isWriteDenied(home.directory) || isInCodexPidNamespace();
