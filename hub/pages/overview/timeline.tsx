import { useState } from 'preact/hooks';
import type { Reply } from '../../../src/contract/operations/index.ts';
import type { TimelineWait } from '../../../src/contract/operations/overview.ts';
import { DAY, describeDuration, HOUR } from '../../../src/core/duration.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { formatLocalTime, Icon, Section, useNow } from '../../components/index.ts';
import { buildHref } from '../../lib/router.ts';
import { buildWatchHref, formatWatchText } from '../watches/format.ts';
import { StatusBadge, WAIT_STYLES } from '../watches/status.tsx';

const MAX_AGENTS = 12;
const MAX_LANES_PER_AGENT = 5;
/** The width of a wait's marker on a desktop, as time. Waits that end closer than this need separate lanes. */
const MARKER_WIDTH_MS = 0.55 * HOUR;
const TICK_INTERVAL_HOURS = 4;
const HOUR_FORMAT = new Intl.DateTimeFormat(undefined, { hour: 'numeric' });

/**
 * Assigns each wait to the first lane in which it overlaps no other. A wait that fits in none would hide another, so it
 * is omitted, unless it has failed.
 */
function packLanes(waits: TimelineWait[], now: number): TimelineWait[][] {
  const getEnd = (wait: TimelineWait | undefined): number => (wait ? (wait.closed_at ?? now) : -Infinity);
  const getStart = (wait: TimelineWait): number => Math.min(wait.opened_at, getEnd(wait) - MARKER_WIDTH_MS);
  const lanes: TimelineWait[][] = Array.from({ length: MAX_LANES_PER_AGENT }, () => []);
  for (const wait of waits.toSorted((a, b) => getStart(a) - getStart(b))) {
    const freeLane = lanes.find((lane) => getEnd(lane.at(-1)) <= getStart(wait));
    if (freeLane) freeLane.push(wait);
    else if (wait.wait_status === 'failed' || wait.wait_status === 'failing')
      lanes.toSorted((a, b) => getEnd(a.at(-1)) - getEnd(b.at(-1)) || a.length - b.length)[0]?.push(wait);
  }
  return lanes.filter((lane) => lane.length > 0);
}

/** Lists the last day's local hours that are multiples of the tick interval. */
function listTicks(now: number): number[] {
  const currentHour = new Date(now).setMinutes(0, 0, 0);
  return Array.from({ length: 23 }, (_, index) => currentHour - (index + 1) * HOUR).filter(
    (time) => new Date(time).getHours() % TICK_INTERVAL_HOURS === 0 && now - time > 1.5 * HOUR,
  );
}

function describeWait({ summary, wait_status, opened_at, closed_at }: TimelineWait, now: number): string {
  const duration = describeDuration(Math.max((closed_at ?? now) - opened_at, 0));
  const outcome = `${wait_status} ${closed_at === null ? 'for' : 'after'} ${duration}`;
  return `${formatWatchText(summary)}: ${outcome}, set ${formatLocalTime(opened_at)}`;
}

function Legend({ waits }: { waits: TimelineWait[] }) {
  return Object.entries(WAIT_STYLES).map(([status, style]) => {
    const count = waits.filter((wait) => wait.wait_status === status).length;
    return count > 0 && <StatusBadge {...style} label={`${count} ${style.label}`} />;
  });
}

export function Timeline({ waits: allWaits, is_truncated }: Omit<Reply<'overview.timeline'>, 'as_of'>) {
  const now = useNow();
  const [caption, setCaption] = useState<string>();
  if (allWaits.length === 0)
    return (
      <Section title="Last 24 hours">
        <p class="muted">No waits. Each watch appears here with its outcome.</p>
      </Section>
    );
  const allGroups = [...Map.groupBy(allWaits, (wait) => wait.agent_name)];
  const groups = allGroups.slice(0, MAX_AGENTS).toSorted(([a], [b]) => (a < b ? -1 : 1));
  const toPercent = (time: number): number => Math.min(Math.max(1 - (now - time) / DAY, 0), 1) * 100;

  function renderWait(wait: TimelineWait) {
    const { tone, icon } = WAIT_STYLES[wait.wait_status];
    const endPercent = toPercent(wait.closed_at ?? now);
    const description = describeWait(wait, now);
    return (
      <a
        key={`${wait.flow_id} ${wait.opened_at}`}
        class={`timeline-wait ${tone}`}
        style={{ right: `${100 - endPercent}%`, width: `${endPercent - toPercent(wait.opened_at)}%` }}
        href={buildWatchHref(wait.flow_id)}
        aria-label={description}
        onMouseEnter={() => setCaption(description)}
        onFocus={() => setCaption(description)}
      >
        <Icon icon={icon} size={12} />
      </a>
    );
  }

  function renderGroup([agentName, waits]: [string, TimelineWait[]]) {
    const lanes = packLanes(waits, now);
    const omittedCount = waits.length - lanes.flat().length;
    return (
      <div key={agentName} class="timeline-group" role="group" aria-label={agentName}>
        <span title={agentName}>{escapeLine(agentName)}</span>
        <div>
          {lanes.map((lane) => (
            <div class="timeline-lane">{lane.map(renderWait)}</div>
          ))}
          {omittedCount > 0 && (
            <a class="link timeline-omitted" href={buildHref(['watches'], { agent: waits[0]?.agent_id })}>
              and {omittedCount} more at the same times
            </a>
          )}
        </div>
      </div>
    );
  }

  return (
    <Section title="Last 24 hours" actions={<Legend waits={groups.flatMap(([, waits]) => waits)} />}>
      <div class="timeline">
        <div class="timeline-axis" aria-hidden="true">
          {listTicks(now).map((time) => (
            <span style={{ left: `${toPercent(time)}%` }}>{HOUR_FORMAT.format(time)}</span>
          ))}
          <span class="timeline-now">now</span>
        </div>
        {groups.map(renderGroup)}
      </div>
      <p class="muted timeline-caption">
        {caption ?? 'Each bar is one wait. Point to one to read it, or select it to open it.'}
      </p>
      {(is_truncated || allGroups.length > MAX_AGENTS) && (
        <p class="muted">
          Only the latest waits are shown.{' '}
          <a class="link" href={buildHref(['watches'])}>
            List every watch
          </a>
        </p>
      )}
    </Section>
  );
}
