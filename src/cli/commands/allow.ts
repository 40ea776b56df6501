import { Option, type Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { describePendingApproval } from '../../client/format/watches.ts';
import { formatPortTarget } from '../../contract/port-target.ts';
import type { AllowedDirectory } from '../../contract/operations/bounds.ts';
import { escapeLine, formatCount, formatSection } from '../../core/text.ts';
import { collectValues } from '../arguments.ts';
import { parseTargets } from './allow-targets.ts';
import { resolvePersonVaultContext, resolveVaultContext, type FlowOptions } from './flow/context.ts';
import { requireConfirmation, hasTerminal } from '../identity.ts';
import { addPersonCommand, printResult } from '../terminal/output.ts';

interface AllowOptions extends FlowOptions {
  tool?: string[];
  list?: boolean;
  remove?: boolean;
}

const SOURCE_LABELS: Record<AllowedDirectory['source'], string> = {
  checkout: 'checkout',
  git_directory: 'git directory',
  worktree: 'git worktree',
  logs: 'exec logs',
  person: 'allowed by a person',
};

/** At a terminal a person grants the access. Elsewhere the agent asks for it. */
const resolveRequesterContext = (connection: Connection, options: FlowOptions) =>
  (hasTerminal() ? resolvePersonVaultContext : resolveVaultContext)(connection, options);

async function allowTools(connection: Connection, tools: string[], options: FlowOptions): Promise<void> {
  const { call, vault_id } = await resolveRequesterContext(connection, options);
  const reply = await call('vault.allow', { vault_id, tools });
  await printResult(options, reply, reply.proposal_id ? describePendingApproval(reply.proposal_id) : 'Allowed.');
}

async function allowBounds(connection: Connection, targets: string[], options: FlowOptions): Promise<void> {
  const { call, vault_id } = await resolveRequesterContext(connection, options);
  const request = { ...parseTargets(targets), vault_id };
  const card = await call('bounds.card', request);
  if (card.changes) await requireConfirmation(options, card.text, 'Allow this?');
  const reply = await call('bounds.allow', request);
  const messages = {
    approved: 'Allowed.',
    unchanged: reply.text,
    proposed: describePendingApproval(reply.proposal_id),
  };
  await printResult(options, reply, messages[reply.status]);
}

async function removeBounds(connection: Connection, targets: string[], options: FlowOptions): Promise<void> {
  const { call, vault_id } = await resolvePersonVaultContext(connection, options);
  const reply = await call('bounds.remove', { ...parseTargets(targets), vault_id });
  const endedText =
    reply.ended_watches > 0 ? ` That ended ${formatCount(reply.ended_watches, 'watch', 'watches')}.` : '';
  await printResult(options, reply, [`Removed.${endedText}`, ...reply.warnings.map(escapeLine)].join('\n'));
}

function formatDirectory({ path, source, is_readable }: AllowedDirectory): string {
  return `${path}  (${SOURCE_LABELS[source]}${is_readable ? '' : '; not readable until it is allowed again'})`;
}

async function listBounds(connection: Connection, options: FlowOptions): Promise<void> {
  const { call, vault_id } = await resolveVaultContext(connection, options);
  const reply = await call('bounds.list', { vault_id });
  const getLabel = (entry: Pick<AllowedDirectory, 'project' | 'vault_id'>): string =>
    escapeLine(entry.project ?? `the vault ${entry.vault_id}`);
  const sections = [
    ...[...Map.groupBy(reply.directories, getLabel)].map(([label, entries]) =>
      formatSection(`Directories of ${label}`, entries.map(formatDirectory)),
    ),
    ...[...Map.groupBy(reply.ports, getLabel)].map(([label, entries]) =>
      formatSection(
        `Ports of ${label}, for --text`,
        entries.map(({ port }) => formatPortTarget(port)),
      ),
    ),
    formatSection('Hosts, for every project', reply.hosts.length > 0 ? reply.hosts : ['none']),
  ];
  await printResult(options, reply, sections.join('\n\n'));
}

export function addAllowCommand(program: Command, connection: Connection): void {
  addPersonCommand(
    program,
    'allow [directory-host-or-port...]',
    "let this project's watches read a directory or match text on localhost:PORT, or all watches fetch from a host; an agent's request goes to the tray",
  )
    .addOption(new Option('--list', 'list the allowed directories, ports and hosts').conflicts(['remove', 'tool']))
    .addOption(new Option('--remove', 'remove them instead, and end the watches that need them').conflicts('tool'))
    .option('--tool <name>', 'instead, let imported procedures name this program or tool (repeatable)', collectValues)
    .option('--vault <id>', "another project's vault than this one's")
    .action((targets: string[], options: AllowOptions, self: Command) => {
      const takesTargets = !options.tool && !options.list;
      const hasTargets = targets.length > 0;
      if (takesTargets !== hasTargets)
        self.error('error: give either directories, ports and hosts, or --list, or --tool');
      if (options.tool) return allowTools(connection, options.tool, options);
      if (options.list) return listBounds(connection, options);
      return (options.remove ? removeBounds : allowBounds)(connection, targets, options);
    });
}
