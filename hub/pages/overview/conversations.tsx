import { Activity, CircleMinus, FolderGit2, Hourglass, Moon, UserRound } from 'lucide';
import type { Reply } from '../../../src/contract/operations/index.ts';
import type { AgentActivity, Conversation, Problem, RunPosition } from '../../../src/contract/operations/overview.ts';
import { describeDuration } from '../../../src/core/duration.ts';
import { escapeLine, formatCount } from '../../../src/core/text.ts';
import { EmptyState, formatLocalTime, Icon, Pager, Section, useNow } from '../../components/index.ts';
import { formatHarness } from '../../lib/harness-titles.ts';
import { buildHref } from '../../lib/router.ts';
import { getLastSegment } from '../../lib/text.ts';
import { buildWatchHref, formatWatchText } from '../watches/format.ts';
import { StatusBadge, WaitBadge, type StatusStyle } from '../watches/status.tsx';
import { PROBLEM_STYLES } from './problems.tsx';

const SESSION_PREFIX_LENGTH = 8;

const STATE_STYLES: Record<Conversation['state'], StatusStyle> = {
  working: { label: 'working', tone: 'good', icon: Activity },
  waiting: { label: 'waiting', tone: 'info', icon: Hourglass },
  idle: { label: 'idle', tone: 'plain', icon: Moon },
  closed: { label: 'ended', tone: 'plain', icon: CircleMinus },
};
const NEEDS_PERSON_STYLE: StatusStyle = { label: 'decision', tone: 'person', icon: UserRound };

function Elapsed({ since }: { since: number }) {
  const now = useNow();
  const text = now - since < 60_000 ? '<1m' : describeDuration(now - since).replace(/ \d+s$/, '');
  return (
    <time class="when" dateTime={new Date(since).toISOString()} title={`Since ${formatLocalTime(since)}`}>
      {text}
    </time>
  );
}

function RunStep({ run: { run_id, vault_id, title, ordinal, step_count, step_title } }: { run: RunPosition }) {
  return (
    <a href={buildHref(['runs', vault_id, run_id])}>
      <span title={step_title}>{escapeLine(step_title)}</span>
      <small>
        Step {ordinal} of {step_count} · {escapeLine(title)}
      </small>
    </a>
  );
}

function WaitList({ conversation, agentId }: { conversation: Conversation; agentId: string }) {
  const { watches, watch_count, request_count, unread_count, run } = conversation;
  const waiting = run?.waiting;
  const signOff = waiting?.on === 'person' ? waiting : undefined;
  const otherRequestCount = request_count - (signOff ? 1 : 0);
  const links: [text: string, href: string][] = [];
  if (signOff)
    links.push([
      signOff.for === 'skip' ? 'Permission to skip' : 'A sign-off',
      buildHref(['tray', signOff.proposal_id]),
    ]);
  if (run && (waiting?.on === 'push' || waiting?.on === 'another_agent'))
    links.push([
      waiting.on === 'push' ? 'A push' : "Another agent's review",
      buildHref(['runs', run.vault_id, run.run_id]),
    ]);
  if (otherRequestCount > 0) links.push([formatCount(otherRequestCount, 'decision'), buildHref(['tray'])]);
  if (watch_count > watches.length)
    links.push([
      `and ${watch_count - watches.length} more`,
      buildHref(['watches'], { agent: agentId, status: 'live' }),
    ]);
  if (unread_count > 0)
    links.push([formatCount(unread_count, 'unread notice'), buildHref(['watches'], { show: 'inbox', agent: agentId })]);
  return (
    <div class="conversation-waits">
      {watches.map(({ flow_id, summary, wait_status, opened_at }) => (
        <a key={flow_id} href={buildWatchHref(flow_id)}>
          {wait_status !== 'waiting' && <WaitBadge status={wait_status} />}
          <span title={formatWatchText(summary)}>{formatWatchText(summary)}</span>
          <Elapsed since={opened_at} />
        </a>
      ))}
      {links.map(([text, href]) => (
        <a href={href}>
          <span>{text}</span>
        </a>
      ))}
    </div>
  );
}

function ConversationRow({
  conversation,
  agentId,
  problems,
}: {
  conversation: Conversation;
  agentId: string;
  problems: Problem[];
}) {
  const { session, harness, worktree, state, since, run, request_count } = conversation;
  const problem = problems.find(
    (candidate) => session !== null && candidate.agent_id === agentId && candidate.sessions.includes(session),
  );
  const needsPerson = state === 'waiting' && (request_count > 0 || run?.waiting?.on === 'person');
  const details = session ? [harness && formatHarness(harness), session.slice(0, SESSION_PREFIX_LENGTH)] : [];
  return (
    <li class="conversation">
      <div class="conversation-name">
        <strong title={worktree ?? undefined}>
          {worktree ? escapeLine(getLastSegment(worktree)) : 'No conversation'}
        </strong>
        <small title={session ?? undefined}>
          {escapeLine(details.filter(Boolean).join(' · ')) || 'Set from a shell or the Hub'}
        </small>
      </div>
      <div class="conversation-state">
        <StatusBadge {...(needsPerson ? NEEDS_PERSON_STYLE : STATE_STYLES[state])} />
        {since !== null && <Elapsed since={since} />}
        {problem && (
          <span class={`problem-kind ${PROBLEM_STYLES[problem.kind].tone}`}>
            <Icon icon={PROBLEM_STYLES[problem.kind].icon} size={12} /> {PROBLEM_STYLES[problem.kind].label}
          </span>
        )}
      </div>
      <WaitList conversation={conversation} agentId={agentId} />
      <div class="conversation-step">{run && <RunStep run={run} />}</div>
    </li>
  );
}

function ProjectGroup({ activity, problems }: { activity: AgentActivity; problems: Problem[] }) {
  const { agent_id, agent_name, project, conversations, conversation_count } = activity;
  return (
    <div class="project-group">
      <div class="project-head">
        <h3 title={project ?? agent_name}>
          <Icon icon={FolderGit2} size={14} /> {escapeLine(agent_name)}
        </h3>
        {conversations.length > 0 ? (
          <>
            <span aria-hidden="true">State</span>
            <span aria-hidden="true">Waits for</span>
            <span aria-hidden="true">Current step</span>
          </>
        ) : (
          <p>No open conversation</p>
        )}
      </div>
      {conversations.length > 0 && (
        <ul>
          {conversations.map((conversation) => (
            <ConversationRow
              key={conversation.session ?? conversation.run?.run_id}
              conversation={conversation}
              agentId={agent_id}
              problems={problems}
            />
          ))}
          {conversation_count > conversations.length && (
            <li class="conversation muted">and {conversation_count - conversations.length} more</li>
          )}
        </ul>
      )}
    </div>
  );
}

interface ConversationsProps extends Reply<'overview.conversations'> {
  summary: string | undefined;
  problems: Problem[];
}

export const Conversations = ({ agents, next_cursor, summary, problems }: ConversationsProps) => (
  <Section title="Conversations" actions={summary && <span class="muted">{summary}</span>}>
    {agents.length === 0 ? (
      <EmptyState title="You have no agent yet" icon={FolderGit2}>
        Your own agents' conversations appear here. <code>heed init</code> enrols a project, and{' '}
        <code>heed connect</code> adds its harness.
      </EmptyState>
    ) : (
      <div class="project-groups">
        {agents.map((activity) => (
          <ProjectGroup key={activity.agent_id} activity={activity} problems={problems} />
        ))}
      </div>
    )}
    <Pager cursor={next_cursor} rowCount={agents.length} />
  </Section>
);
