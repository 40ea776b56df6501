import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { resolveProjectPath } from '../../client/project.ts';
import { UPGRADE_WARNING } from '../../contract/directory-bounds.ts';
import type { Call } from '../../contract/operations/index.ts';
import type { ListedProject } from '../../contract/operations/projects.ts';
import { Refusal } from '../../contract/refusal.ts';
import { expandHome, rebasePath, resolvePath } from '../../core/paths.ts';
import { escapeLine, formatCount, quoteShellArgument } from '../../core/text.ts';
import { createGitQuery } from '../../git/user-git.ts';
import { listRecordedWorktrees } from '../../git/worktree-links.ts';
import { authenticateAgentOrPerson, authenticatePerson, requireConfirmation } from '../identity.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../terminal/output.ts';
import { isUpgradePending } from './status.ts';

function formatProject({ project, vault_id, agent_id, exists }: ListedProject): string {
  const line = `${escapeLine(project)}  vault ${vault_id}  ${agent_id ?? 'no agent'}`;
  const path = escapeLine(quoteShellArgument(project));
  return exists
    ? line
    : `${line}\n  It is missing. Run: heed projects move ${path} NEW, or heed projects remove ${path}`;
}

/**
 * Returns the registered project root that equals `typedPath` or its real path. Prefers `typedPath`, because the old
 * path of a moved project may now be a symlink to the new one.
 */
async function getProjectRoot(call: Call, typedPath: string): Promise<string> {
  const path = resolve(expandHome(typedPath));
  const roots = (await call('project.list', {})).projects.map(({ project }) => project);
  const root = [path, resolvePath(path).path].find((candidate) => roots.includes(candidate));
  if (root) return root;
  throw new Refusal('not_found', `${path} is not a project's main checkout. \`heed projects list\` shows those.`);
}

async function moveProject(connection: Connection, oldPath: string, newPath: string, options: CommonOptions) {
  const call = await authenticatePerson(connection, options);
  const from = await getProjectRoot(call, oldPath);
  const { path: to, exists } = resolvePath(resolve(expandHome(newPath)));
  if (exists && resolveProjectPath(to) !== to)
    throw new Refusal('invalid_params', `${to} is not a main checkout. It belongs to ${resolveProjectPath(to)}.`);
  // Linked worktrees reference the repository's old path, and count as outside the project until they are repaired.
  const worktrees = listRecordedWorktrees(to).map((path) => rebasePath(path, from, to));
  // The repair writes to the repository before `project.move` runs, so it is skipped if a refusal is expected.
  const mayMove = (await call('whoami', {})).role === 'operator' && !connection.enrolments.findByProject(to);
  if (mayMove && worktrees.length > 0) await createGitQuery(to)('worktree', 'repair', ...worktrees.filter(existsSync));

  const reply = await call('project.move', { from, to });
  const enrolment = connection.enrolments.findByProject(reply.from);
  if (enrolment) connection.enrolments.save({ ...enrolment, project: reply.to });
  connection.enrolments.remove(reply.from);
  const watchCount = formatCount(reply.moved_watches, 'watch', 'watches');
  const lines = [escapeLine(`The project is now at ${reply.to}. Updated the paths of ${watchCount}.`)];
  if (await isUpgradePending(connection))
    lines.push(`${UPGRADE_WARNING}\nUntil then, no new watch can read the new path.`);
  await printResult(options, reply, lines.join('\n'));
}

async function removeProject(connection: Connection, directory: string, options: CommonOptions) {
  const call = await authenticatePerson(connection, options);
  const project = await getProjectRoot(call, directory);
  const card = `This removes the agent of ${escapeLine(project)} with its inbox, ends its watches and abandons its open runs.\nThe directory and the vault's procedures are not changed.`;
  await requireConfirmation(options, card, 'Remove the project?');
  const reply = await call('project.remove', { project });
  connection.enrolments.remove(reply.project);
  const lines = [`Removed ${reply.project}. Its procedures stay in the vault ${reply.vault_id}.`, ...reply.warnings];
  await printResult(options, reply, lines.map(escapeLine).join('\n'));
}

export function addProjectCommands(program: Command, connection: Connection): void {
  const projects = program.command('projects').description('list, move and remove the projects that `heed init` added');

  addPersonCommand(projects, 'list', "list this directory's project; for the operator, every project").action(
    async (options: CommonOptions) => {
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call('project.list', {});
      await printResult(options, reply, reply.projects.map(formatProject).join('\n') || 'No projects.');
    },
  );

  addPersonCommand(
    projects,
    'move <old> <new>',
    'record that a project has moved, keeping its watches and runs',
  ).action((oldPath: string, newPath: string, options: CommonOptions) =>
    moveProject(connection, oldPath, newPath, options),
  );

  addPersonCommand(projects, 'remove <directory>', 'remove a project and its agent; no file is deleted').action(
    (directory: string, options: CommonOptions) => removeProject(connection, directory, options),
  );
}
