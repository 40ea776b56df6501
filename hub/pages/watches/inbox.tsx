import { Bell, Inbox } from 'lucide';
import type { InboxItem } from '../../../src/contract/inbox-item.ts';
import { isRunNote } from '../../../src/contract/text-markers.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { AsyncContent, Badge, CodeBlock, EmptyState, PAGE_SIZE, Pager, RelativeTime } from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import { buildWatchHref, formatWatchText } from './format.ts';
import { StatusBadge, WAIT_STYLES, type StatusStyle } from './status.tsx';

function getItemStyle({ kind, outcome }: InboxItem): StatusStyle {
  if (outcome) return WAIT_STYLES[outcome];
  if (kind === 'digest') return { label: 'notice', tone: 'plain', icon: Bell };
  return kind === 'recovered' || kind === 'decision' ? { label: kind, tone: 'plain', icon: Bell } : WAIT_STYLES[kind];
}

export function InboxItemCard({ item }: { item: InboxItem & { unread?: boolean; agent_name?: string } }) {
  const { title, body, note, links, at, unread, flow_id, agent_name } = item;
  return (
    <div class="card inbox-item">
      <p class="card-head">
        <StatusBadge {...getItemStyle(item)} />
        <strong class="grow">
          {flow_id ? <a href={buildWatchHref(flow_id)}>{formatWatchText(title)}</a> : formatWatchText(title)}
        </strong>
        {unread && <Badge tone="info">unread</Badge>}
        {agent_name && <span class="muted">{agent_name}</span>}
        <span class="when">
          <RelativeTime at={at} />
        </span>
      </p>
      {body && <CodeBlock text={body} />}
      {note && !isRunNote(note) && <p class="muted">Note: {escapeLine(note)}</p>}
      {links.map(({ url }) => (
        <p>
          <a class="link" href={url} rel="noreferrer">
            {url}
          </a>
        </p>
      ))}
    </div>
  );
}

export function InboxList({ agent_id, cursor }: { agent_id: string | undefined; cursor: string | undefined }) {
  return (
    <AsyncContent state={useOperation('inbox.list', { agent_id, limit: PAGE_SIZE, cursor })}>
      {({ items, next_cursor }) =>
        items.length === 0 && !cursor ? (
          <EmptyState title="No notices yet" icon={Inbox}>
            What a watch reports arrives here, and wakes its agent.
          </EmptyState>
        ) : (
          <section>
            {items.map((item) => (
              <InboxItemCard key={`${item.agent_id} ${item.seq}`} item={item} />
            ))}
            <Pager cursor={next_cursor} rowCount={items.length} />
          </section>
        )
      }
    </AsyncContent>
  );
}
