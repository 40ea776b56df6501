import { Inbox } from 'lucide';
import type { TrayItem } from '../../../src/contract/operations/tray.ts';
import {
  AsyncContent,
  EmptyState,
  Page,
  PAGE_SIZE,
  PaginatedList,
  RelativeTime,
  Section,
} from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import { buildHref, type PageProps, type Query } from '../../lib/router.ts';
import { currentUser } from '../../lib/session.ts';
import { KindBadge } from './kind-badge.tsx';
import { TrayRefresh } from './refresh.ts';
import { TrayItemPage } from './tray-item.tsx';

const renderItemRow = ({ id, kind, title, requested_by, created_at }: TrayItem) => (
  <li key={id} class="tray-row">
    <span class="lead">
      <KindBadge kind={kind} />
    </span>
    <a class="grow" href={buildHref(['tray', id])}>
      {title}
    </a>
    <span class="muted">{requested_by?.name ?? 'Heed'}</span>
    <span class="when">
      <RelativeTime at={created_at} />
    </span>
  </li>
);

function SubmittedRequests({ cursor }: { cursor: string | undefined }) {
  const page = useOperation('tray.list', { submitted: true, refresh: false, limit: PAGE_SIZE, cursor }).data;
  if (!page || (page.items.length === 0 && !cursor)) return null;
  return (
    <Section title="Your requests that wait for someone else">
      <PaginatedList cursor={page.next_cursor} cursorName="submitted" empty={null}>
        {page.items.map(renderItemRow)}
      </PaginatedList>
    </Section>
  );
}

function TrayList({ query }: { query: Query }) {
  const request = { limit: PAGE_SIZE, cursor: query['cursor'] };
  const state = useOperation('tray.list', { ...request, refresh: false });
  const emptyState = (
    <EmptyState title="Nothing is waiting" icon={Inbox}>
      {currentUser.value?.role === 'viewer'
        ? 'As a viewer, you decide only what concerns your personal procedures.'
        : 'Templates, procedures and sign-offs that need your decision appear here.'}{' '}
      {currentUser.value?.role === 'operator' && (
        <a class="link" href={buildHref(['settings'], { tab: 'webhook' })}>
          Have them sent to your chat or phone.
        </a>
      )}
    </EmptyState>
  );
  return (
    <Page title="Tray" subtitle="Everything that waits for your decision, oldest first.">
      <AsyncContent state={state}>
        {({ items, next_cursor }) => (
          <PaginatedList cursor={next_cursor} empty={emptyState}>
            {items.map(renderItemRow)}
          </PaginatedList>
        )}
      </AsyncContent>
      {state.data && <TrayRefresh request={request} />}
      <SubmittedRequests cursor={query['submitted']} />
    </Page>
  );
}

export default function TrayPage({ segments: [id], query }: PageProps) {
  return id ? <TrayItemPage key={id} id={id} /> : <TrayList query={query} />;
}
