import type { Connection } from '../client/connection.ts';
import { resolveWorkspaceRoot } from '../client/project.ts';
import { HARNESS_NAMES } from '../contract/enums.ts';
import { ADAPTERS } from './adapters/index.ts';
import { hasHooks } from './hook-files.ts';

/**
 * Returns the session that the environment names and that has no record yet, if its harness is connected. Its first
 * hook may have failed or may still be running, and a later one will register it.
 */
export function findUnregisteredSession(connection: Connection, directory: string): string | undefined {
  const sessions = HARNESS_NAMES.flatMap((harness) => {
    const session = process.env[ADAPTERS[harness].sessionIdentity.variable];
    if (!session || connection.conversations.findBySession(session)) return [];
    return hasHooks(resolveWorkspaceRoot(connection, directory), harness) ? session : [];
  });
  return sessions.length === 1 ? sessions[0] : undefined;
}

/** Returns the session of a command that has no `--session` flag. */
export function resolveShellSession(connection: Connection): string | undefined {
  const namedSession = process.env['HEED_SESSION'] || connection.conversations.findCurrent()?.session;
  return namedSession ?? findUnregisteredSession(connection, '.');
}
