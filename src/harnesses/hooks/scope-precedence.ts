// A harness that is connected in both scopes starts both hooks for each event. The project's hook does the work.
import { existsSync } from 'node:fs';
import type { Connection } from '../../client/connection.ts';
import { findCheckoutRoot } from '../../client/project.ts';
import type { Harness } from '../../contract/enums.ts';
import type { HookInput, HookRole } from '../harness.ts';
import { hasProjectHooks, runsProjectHooks } from '../hook-files.ts';

/**
 * Whether a hook of the user scope must do nothing. The start hooks run together, so they rely on the settings. A later
 * hook needs the record's evidence, so that a conversation for which the settings are wrong still has hooks.
 */
export async function isUserHookSuperseded(
  { conversations }: Connection,
  harness: Harness,
  role: HookRole,
  input: HookInput,
): Promise<boolean> {
  const record = conversations.findBySession(input.session);
  const directory = [input.rootDirectory || input.workingDirectory, record?.project].find(
    (path) => path && existsSync(path),
  );
  if (!directory) return false;
  const root = findCheckoutRoot(directory) ?? directory;
  if (role === 'start') return runsProjectHooks(root, harness).catch(() => false);
  return record?.hookScope === 'project' && hasProjectHooks(root, harness);
}
