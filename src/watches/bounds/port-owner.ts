import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { PortOwnerGrant } from '../../contract/local-grants.ts';
import type { PortOwner } from '../../contract/local-probe.ts';
import { Refusal } from '../../contract/refusal.ts';
import { listPortOwners } from '../../core/listeners.ts';
import { tryResolvePath } from '../../core/paths.ts';
import { readWorkingDirectory } from '../../core/process-context.ts';
import { truncateText } from '../../core/text.ts';
import { getWorktreeCreationTime } from '../../git/worktree-age.ts';
import type { DirectoryPolicy } from '../../host/directory-policy.ts';
import { formatWorktree } from '../commands/executions.ts';
import { findOwningCommand, type RunningCommand } from '../commands/running-commands.ts';

/** The worktrees and running commands of one agent's project. */
export interface ProjectContext {
  policy: DirectoryPolicy;
  commands: RunningCommand[];
}

/** Returns the innermost worktree that contains `directory`. Undefined if that is in no project, or in another. */
function findWorktree(policy: DirectoryPolicy, directory: string): string | undefined {
  const owner = policy.findOwner(directory);
  if (!owner?.project || !policy.bounds.vaultIds.includes(owner.project.vaultId)) return undefined;
  return formatWorktree(owner.project.root, owner.root);
}

/** Converts `path`, which may be relative to the main checkout or inside a worktree, to the form that watches store. */
export function normalizeWorktree(policy: DirectoryPolicy, path: string): string {
  const { projects, vaultIds } = policy.bounds;
  const project = projects.find(({ vaultId }) => vaultIds.includes(vaultId));
  if (!project) return path;
  const directory = tryResolvePath(resolve(project.root, path));
  // One message for both causes, so that it does not reveal whether a path outside the project exists.
  const worktree = directory?.exists ? findWorktree(policy, directory.path) : undefined;
  if (worktree) return worktree;
  const message = `worktree must be a worktree of this project, and ${truncateText(path, 200)} is not. \`git worktree list\` shows them, and --server any needs none.`;
  throw new Refusal('param_out_of_bounds', message, { param: 'worktree' });
}

/** A command records a submodule as its worktree, so its directory decides for as long as that exists. */
export const getCommandWorktree = (policy: DirectoryPolicy, { directory, worktree }: RunningCommand): string | null =>
  (directory && existsSync(directory) && findWorktree(policy, directory)) || worktree;

function findOtherWorktreeOwner({ policy, commands }: ProjectContext, pid: number, ownWorktree: string) {
  const command = findOwningCommand(pid, commands);
  const commandWorktree = command && getCommandWorktree(policy, command);
  if (command && commandWorktree && commandWorktree !== ownWorktree)
    return { pid, worktree: commandWorktree, run: command.run, deleted_directory: null };
  const directory = readWorkingDirectory(pid);
  const worktree = directory && findWorktree(policy, directory.path);
  if (!worktree) return undefined;
  // A deleted directory may be of a removed worktree at or below this path, unless this one's command runs in it.
  const worktreeCreatedAt = getWorktreeCreationTime(policy.findOwner(directory.path)?.root ?? directory.path);
  const isOwnCommand = command !== undefined && command.startedAt >= worktreeCreatedAt;
  const deleted_directory = directory.isDeleted && !isOwnCommand ? directory.path : null;
  return worktree !== ownWorktree || deleted_directory ? { pid, worktree, run: null, deleted_directory } : undefined;
}

/** Finds out whether a worktree other than `worktree` owns any socket that listens on `port`. */
export function classifyPortOwner(project: ProjectContext, { port, worktree }: PortOwnerGrant): PortOwner {
  const pids = listPortOwners(port);
  for (const pid of pids) {
    const owner = pid && findOtherWorktreeOwner(project, pid, worktree);
    if (owner) return { kind: 'other_worktree', ...owner };
  }
  return { kind: pids.length === 0 || pids.includes(undefined) ? 'unknown' : 'accepted' };
}
