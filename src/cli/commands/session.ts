import type { Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { formatRelativeTime } from '../../client/format/watches.ts';
import type { SessionStatus } from '../../contract/agent-state.ts';
import { escapeLine, formatCount } from '../../core/text.ts';
import { createSessionOption } from '../arguments.ts';
import { addCommand, printResult, type CommonOptions } from '../terminal/output.ts';

type ListedSession = SessionStatus & { harness: string | null; is_current: boolean };

function describeSession(status: ListedSession): string {
  const { session, state, harness, worktree, watches, unread_count, request_count, stopped_at } = status;
  const time =
    stopped_at === null
      ? `last turn ${formatRelativeTime(status.last_turn_at)}`
      : `stopped ${formatRelativeTime(stopped_at)}`;
  const pendingWork = [
    ...watches,
    ...(unread_count > 0 ? [formatCount(unread_count, 'unread notice')] : []),
    ...(request_count > 0 ? [formatCount(request_count, 'undecided request')] : []),
  ];
  return [
    `${session}  ${state}, ${time}${status.is_current ? ' (this conversation)' : ''}`,
    `  ${harness ? `${harness} in ` : ''}${worktree}`,
    ...(pendingWork.length > 0 ? [`  Pending: ${pendingWork.join(', ')}`] : []),
  ]
    .map(escapeLine)
    .join('\n');
}

export function addSessionCommands(program: Command, connection: Connection): void {
  const session = program.command('session').description("show the project's conversations");
  addCommand(session, 'list', 'list the conversations, with their state and what each waits for')
    .option('--all', 'include ended ones')
    .addOption(createSessionOption())
    .action(async (options: CommonOptions & { all?: boolean; session?: string }) => {
      const reply = await connection.createAgentCall(process.cwd())('session.list', {});
      const sessions = reply.sessions
        .filter(({ state }) => options.all ?? state !== 'closed')
        .map((status) => ({
          ...status,
          harness: connection.conversations.findBySession(status.session)?.harness ?? null,
          is_current: status.session === options.session,
        }));
      await printResult(options, { sessions }, sessions.map(describeSession).join('\n') || 'No conversation is open.');
    });
}
