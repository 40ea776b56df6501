import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Connection } from '../../../client/connection.ts';
import { resolveProjectPath, resolveWorkspaceRoot } from '../../../client/project.ts';
import { createSandboxRefusal, WRITE_HINT } from '../../../client/sandbox.ts';
import { UNKNOWN_PROJECT_ID } from '../../../contract/directory-bounds.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { isFileNotFoundError, isPermissionError } from '../../../core/errors.ts';
import { replaceFile } from '../../../core/write-file.ts';

const WORKSPACE_LOG_DIRECTORY = '.heed/logs';

/** Returns false if this process may not write to `directory`. */
function tryCreateWritableDirectory(directory: string): boolean {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    accessSync(directory, constants.W_OK);
    return true;
  } catch (error) {
    // A recursive `mkdirSync` reports ENOENT if it cannot create a parent on a read-only mount.
    if (isPermissionError(error) || isFileNotFoundError(error)) return false;
    throw error;
  }
}

/** For a sandbox, which can write to the directory that the harness started in. That may be below the checkout's root. */
async function createWorkspaceLogDirectory(connection: Connection, workingDirectory: string): Promise<string> {
  const root = resolveWorkspaceRoot(connection, workingDirectory);
  for (const parent of new Set([root, workingDirectory])) {
    const directory = join(parent, WORKSPACE_LOG_DIRECTORY);
    if (!tryCreateWritableDirectory(directory)) continue;
    replaceFile(join(directory, '.gitignore'), '*\n');
    // The daemon deletes nothing in a workspace.
    await (await import('../../../core/prune-logs.ts')).pruneLogs(directory, { now: Date.now() });
    return directory;
  }
  const { logsRoot } = connection.home;
  throw createSandboxRefusal(
    'not_permitted',
    `The command's log can be written neither to ${logsRoot} nor to ${join(root, WORKSPACE_LOG_DIRECTORY)}. Run heed exec in a directory that this shell can write to. ${WRITE_HINT}`,
  );
}

/** Creates the directory for the logs of commands that run in `workingDirectory`. Only that project can watch it. */
export async function createLogDirectory(
  connection: Connection,
  call: Call,
  workingDirectory: string,
): Promise<string> {
  const { projects } = await call('project.list', {});
  const root = resolveProjectPath(workingDirectory);
  const project = projects.find((candidate) => candidate.project === root) ?? projects[0];
  const directory = join(connection.home.logsRoot, project?.project_id ?? UNKNOWN_PROJECT_ID);
  return tryCreateWritableDirectory(directory) ? directory : createWorkspaceLogDirectory(connection, workingDirectory);
}
