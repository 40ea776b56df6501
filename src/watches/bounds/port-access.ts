import type { LocalGetGrant } from '../../contract/local-grants.ts';
import { formatPortTarget } from '../../contract/port-target.ts';
import { listPortOwners } from '../../core/listeners.ts';
import type { Reader } from '../../store/store.ts';
import { findOwningCommand, listRunningCommands } from '../commands/running-commands.ts';
import { isPortAllowed } from './allowed-ports.ts';
import type { DirectoryPolicies } from './directory-policies.ts';
import type { BoundsViolation } from './find-violation.ts';
import { classifyPortOwner, getCommandWorktree, type ProjectContext } from './port-owner.ts';

export async function loadProjectContext(
  db: Reader,
  policies: DirectoryPolicies,
  agentId: string,
): Promise<ProjectContext> {
  return { policy: await policies.loadForPrincipal(db, agentId), commands: await listRunningCommands(db, agentId) };
}

/**
 * Decides whether the agent may search responses from `port`. `no_listener` means that it cannot be decided yet.
 * `other_worktree` also denies the search, but allowing the port would not help the watch.
 */
export async function classifyPortAccess(
  db: Reader,
  policies: DirectoryPolicies,
  agentId: string,
  { port, worktree }: Pick<LocalGetGrant, 'port' | 'worktree'>,
): Promise<'allowed' | 'foreign' | 'other_worktree' | 'no_listener'> {
  if (await isPortAllowed(db, agentId, port)) return 'allowed';
  const project = await loadProjectContext(db, policies, agentId);
  const commands = listPortOwners(port).map((pid) => findOwningCommand(pid, project.commands));
  if (commands.length === 0) return 'no_listener';
  const isOwned = commands.every(
    (command) => command && (worktree === undefined || getCommandWorktree(project.policy, command) === worktree),
  );
  if (isOwned) return 'allowed';
  const owner = worktree === undefined ? undefined : classifyPortOwner(project, { port, worktree });
  return owner?.kind === 'other_worktree' ? owner.kind : 'foreign';
}

export const describeForeignPort = (port: number): BoundsViolation => ({
  message: `Matching text needs a port that a person allowed or that this project's \`heed exec\` owns, and another process listens on port ${port}.`,
  command: `heed allow ${formatPortTarget(port)}`,
});
