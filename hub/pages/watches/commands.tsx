import { Check, CircleHelp, CircleMinus, Play, SquareTerminal, X } from 'lucide';
import type { CommandExecution } from '../../../src/contract/command.ts';
import { describeDuration } from '../../../src/core/duration.ts';
import { escapeLine } from '../../../src/core/text.ts';
import {
  AsyncContent,
  Button,
  EmptyState,
  LocalTime,
  Page,
  PAGE_SIZE,
  PaginatedList,
  RelativeTime,
  useNow,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';
import { buildHref, type Query } from '../../lib/router.ts';
import { getLastSegment } from '../../lib/text.ts';
import { CommandLog, type CommandRef } from './command-log.tsx';
import { Fact } from './fact.tsx';
import { findPrincipalName, usePrincipals } from './load.ts';
import { StatusBadge, type StatusStyle } from './status.tsx';

const STOP_LABELS = { killed: 'stopped', timed_out: 'timed out', watch_ended: 'gave up' };

function getCommandStyle({ phase, progress, result }: CommandExecution): StatusStyle {
  if (phase === 'running') return { label: progress?.is_stopping ? 'stopping' : 'running', tone: 'info', icon: Play };
  if (!result) return { label: 'vanished', tone: 'warn', icon: CircleHelp };
  const { stop_reason, status, signal } = result;
  if (stop_reason)
    return { label: STOP_LABELS[stop_reason], tone: stop_reason === 'killed' ? 'plain' : 'bad', icon: CircleMinus };
  if (status === 0) return { label: 'exit 0', tone: 'good', icon: Check };
  return { label: signal ?? (status === null ? 'unknown' : `exit ${status}`), tone: 'bad', icon: X };
}

function RunningTime({ execution: { started_at, finished_at } }: { execution: CommandExecution }) {
  const now = useNow();
  return <>{started_at === null ? 'unknown' : describeDuration(Math.max((finished_at ?? now) - started_at, 0))}</>;
}

const formatCheckout = (worktree: string): string => (worktree === '.' ? 'main checkout' : getLastSegment(worktree));

export const buildCommandHref = ({ agent_id, run }: CommandRef): string =>
  buildHref(['watches', 'commands', agent_id, run]);

export function StopButton({ execution }: { execution: CommandExecution }) {
  const { agent_id, run, name, phase, command_line, directory } = execution;
  if (phase !== 'running') return null;
  // Commands in different worktrees often have the same name.
  const description = escapeLine(`${command_line ?? name}${directory ? ` in ${directory}` : ''}`);
  async function requestStop(): Promise<string> {
    const { requested } = await callOperation('command.kill', { agent_id, run });
    return requested ? 'The command is being stopped.' : 'The command had already exited.';
  }
  return (
    <Button
      operation="command.kill"
      variant="danger"
      label={`Stop ${name}`}
      confirmMessage={`Stop ${name}?`}
      confirmDetail={`The processes of ${description} get SIGTERM, and then SIGKILL. A wait for it fails.`}
      onClick={requestStop}
    >
      Stop
    </Button>
  );
}

function CommandRow({ execution, agentName }: { execution: CommandExecution; agentName: string }) {
  const { name, command_line, worktree, started_at } = execution;
  return (
    <li class="entry">
      <span class="entry-status">
        <StatusBadge {...getCommandStyle(execution)} />
      </span>
      <div class="entry-text">
        <a class="entry-link" href={buildCommandHref(execution)}>
          {escapeLine(name)}
        </a>
        <p>
          {command_line && `${escapeLine(command_line)} · `}
          {worktree && `${escapeLine(formatCheckout(worktree))} · `}
          <RunningTime execution={execution} />
        </p>
      </div>
      <StopButton execution={execution} />
      <span class="entry-owner" title={agentName}>
        {agentName}
      </span>
      <span class="when entry-time">
        <RelativeTime at={started_at} />
      </span>
    </li>
  );
}

export function CommandList({ query }: { query: Query }) {
  const phase = query['phase'] === 'running' ? 'running' : undefined;
  const request = { agent_id: query['agent'] || undefined, phase, limit: PAGE_SIZE, cursor: query['cursor'] } as const;
  const principals = usePrincipals().data;
  const empty = (
    <EmptyState title={phase ? 'No command is running' : 'No commands in the last week'} icon={SquareTerminal}>
      An agent starts one with <code>heed exec -- npm test</code>, and is woken when it exits.
    </EmptyState>
  );
  return (
    <AsyncContent state={useOperation('command.list', request)}>
      {({ commands, next_cursor }) => (
        <PaginatedList cursor={next_cursor} empty={empty}>
          {commands.map((execution) => (
            <CommandRow
              key={buildCommandHref(execution)}
              execution={execution}
              agentName={findPrincipalName(principals, execution.agent_id)}
            />
          ))}
        </PaginatedList>
      )}
    </AsyncContent>
  );
}

export function CommandPage(commandRef: CommandRef) {
  const { agent_id, run } = commandRef;
  const state = useOperation('command.get', { agent_id, run });
  const agentName = findPrincipalName(usePrincipals().data, agent_id);
  const execution = state.data;
  return (
    <Page
      title={execution ? escapeLine(execution.name) : 'Command'}
      breadcrumb={['Commands', buildHref(['watches'], { show: 'commands' })]}
      subtitle={
        execution && (
          <>
            <StatusBadge {...getCommandStyle(execution)} /> {agentName}
          </>
        )
      }
      actions={execution && <StopButton execution={execution} />}
    >
      <AsyncContent state={state}>
        {(loaded) => (
          <>
            <dl class="card">
              <Fact label="Command">{loaded.command_line && <code>{escapeLine(loaded.command_line)}</code>}</Fact>
              <Fact label="Directory">{loaded.directory && escapeLine(loaded.directory)}</Fact>
              <Fact label="Started">{loaded.started_at && <LocalTime at={loaded.started_at} />}</Fact>
              <Fact label="Duration">
                <RunningTime execution={loaded} />
              </Fact>
              <Fact label="Id">
                <code>{run}</code>
              </Fact>
            </dl>
            <CommandLog execution={loaded} />
          </>
        )}
      </AsyncContent>
    </Page>
  );
}
