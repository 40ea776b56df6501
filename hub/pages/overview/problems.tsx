import { BellOff, CirclePause, History, TriangleAlert, X, type IconNode } from 'lucide';
import type { Reply } from '../../../src/contract/operations/index.ts';
import type { Problem } from '../../../src/contract/operations/overview.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { Button, Icon, RelativeTime, Section } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { buildHref, buildHrefWithQuery } from '../../lib/router.ts';
import { getLastSegment } from '../../lib/text.ts';
import { buildWatchHref, formatWatchText } from '../watches/format.ts';
import type { StatusStyle } from '../watches/status.tsx';

const MAX_COLLAPSED_PROBLEMS = 6;

const createStyle = (label: string, tone: StatusStyle['tone'], icon: IconNode): StatusStyle => ({ label, tone, icon });

export const PROBLEM_STYLES: Record<Problem['kind'], StatusStyle> = {
  failed_wait: createStyle('Failed wait', 'bad', X),
  failing_watch: createStyle('Failing watch', 'warn', TriangleAlert),
  untaken_notice: createStyle('Unread notice', 'warn', BellOff),
  stale_run: createStyle('Stale run', 'warn', History),
  stalled_run: createStyle('Stalled run', 'warn', CirclePause),
};

function buildProblemHref({ run, flow_id, agent_id, unread_count = 1 }: Problem): string {
  if (run) return buildHref(['runs', run.vault_id, run.run_id]);
  if (flow_id && unread_count === 1) return buildWatchHref(flow_id);
  return buildHref(['watches'], { show: 'inbox', agent: agent_id });
}

/** The other kinds have no such button: they go away when the watch or the run is repaired or ended. */
function DismissButton({
  problem: { kind, flow_id = '', agent_id, session, last_seq = 0, title },
}: {
  problem: Problem;
}) {
  if (kind !== 'failed_wait' && kind !== 'untaken_notice') return null;
  async function dismissProblem(): Promise<void> {
    await (kind === 'failed_wait'
      ? callOperation('overview.dismiss_wait', { flow_id })
      : callOperation('overview.dismiss_notices', { agent_id, session: session ?? undefined, last_seq }));
    // The focused button is about to be removed.
    document.querySelector('main')?.focus();
  }
  return (
    <Button operation="overview.dismiss_wait" variant="quiet" label={`Dismiss ${title}`} onClick={dismissProblem}>
      Dismiss
    </Button>
  );
}

function ProblemRow({ problem }: { problem: Problem }) {
  const { kind, title, detail, since, run, worktree, agent_name, unread_count = 1 } = problem;
  const { label, tone, icon } = PROBLEM_STYLES[kind];
  const suffix = run
    ? `, step ${run.ordinal}: ${run.step_title}`
    : unread_count > 1
      ? `, and ${unread_count - 1} more`
      : '';
  // What went wrong says more than what was awaited.
  const [headline, explanation] = kind === 'failed_wait' && detail ? [detail, title] : [title + suffix, detail];
  const text = formatWatchText(headline);
  return (
    <li class="entry problem">
      <span class={`mark ${tone}`}>
        <Icon icon={icon} size={14} />
      </span>
      <div class="entry-text">
        <a class="entry-link" href={buildProblemHref(problem)} title={text}>
          <strong>{escapeLine(worktree ? getLastSegment(worktree) : agent_name)}</strong> · {text}
        </a>
        <p>
          <span class={`problem-kind ${tone}`}>{label}</span> · <RelativeTime at={since} />
          {explanation && ` · ${formatWatchText(explanation)}`}
        </p>
      </div>
      <DismissButton problem={problem} />
    </li>
  );
}

export function Problems({
  problems: loadedProblems,
  total,
  isExpanded,
}: Reply<'overview.problems'> & { isExpanded: boolean }) {
  const problems = isExpanded ? loadedProblems : loadedProblems.slice(0, MAX_COLLAPSED_PROBLEMS);
  return (
    <Section title={`Problems (${total.toLocaleString('en')})`}>
      <ul class="rows">
        {problems.map((problem) => (
          <ProblemRow
            key={[problem.kind, problem.agent_id, problem.session, problem.flow_id, problem.run?.run_id].join()}
            problem={problem}
          />
        ))}
      </ul>
      {total > problems.length && (
        <p class="muted">
          These are the newest {problems.length}.{' '}
          <a
            class="link"
            href={isExpanded ? buildHref(['watches'], { status: 'problems' }) : buildHrefWithQuery({ problems: 'all' })}
          >
            {isExpanded ? 'List every watch with a problem' : 'Show more'}
          </a>
        </p>
      )}
    </Section>
  );
}
