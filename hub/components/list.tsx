import type { ComponentChildren } from 'preact';
import { formatCount } from '../../src/core/text.ts';
import { buildHrefWithQuery, route } from '../lib/router.ts';
import { RelativeTime } from './time.tsx';

export const PAGE_SIZE = 50;

interface PagerProps {
  /** The reply's `next_cursor`. */
  cursor: string | null;
  /** The query parameter that holds the cursor. Each list on a page needs its own. */
  cursorName?: string;
}

/** Says that a list is incomplete, and links to its other pages. Renders nothing for a complete list. */
export function Pager({ cursor, cursorName = 'cursor', rowCount }: PagerProps & { rowCount: number }) {
  const isFirstPage = !route.value.query[cursorName];
  if (isFirstPage && !cursor) return null;
  const entries = formatCount(rowCount, 'entry', 'entries');
  const summary = isFirstPage
    ? `The first ${entries}. There are more.`
    : cursor
      ? `The next ${entries}. There are more.`
      : `The last ${entries}.`;
  const buildPageHref = (pageCursor: string | undefined): string =>
    buildHrefWithQuery({ cursor: route.value.query['cursor'], [cursorName]: pageCursor });
  return (
    <div class="pager">
      <p>{rowCount > 0 ? summary : 'This page has no entries.'}</p>
      {!isFirstPage && (
        <a class="button" href={buildPageHref(undefined)}>
          First page
        </a>
      )}
      {cursor && (
        <a class="button" href={buildPageHref(cursor)}>
          Next page
        </a>
      )}
    </div>
  );
}

/** `children` are `<li>` elements. `empty` is shown only if the whole list is empty. */
export function PaginatedList({
  cursor,
  cursorName = 'cursor',
  empty,
  children,
}: PagerProps & { empty: ComponentChildren; children: ComponentChildren[] }) {
  if (children.length === 0 && !cursor && !route.value.query[cursorName]) return <>{empty}</>;
  return (
    <>
      {children.length > 0 && <ul class="rows">{children}</ul>}
      <Pager cursor={cursor} cursorName={cursorName} rowCount={children.length} />
    </>
  );
}

/** Returns the page of `items` that the address selects, for an operation that returns a whole list. */
export function slicePage<T>(items: T[], cursorName = 'cursor'): { rows: T[]; nextCursor: string | null } {
  const start = Math.max(0, Number(route.value.query[cursorName]) || 0);
  const end = start + PAGE_SIZE;
  return { rows: items.slice(start, end), nextCursor: end < items.length ? String(end) : null };
}

/** A `PaginatedList` of an array that is already complete. `children` renders the `<li>` of an item. */
export function ArrayList<T>({
  items,
  cursorName = 'cursor',
  empty,
  children,
}: {
  items: T[];
  cursorName?: string;
  empty: ComponentChildren;
  children: (item: T) => ComponentChildren;
}) {
  const { rows, nextCursor } = slicePage(items, cursorName);
  return (
    <PaginatedList cursor={nextCursor} cursorName={cursorName} empty={empty}>
      {rows.map(children)}
    </PaginatedList>
  );
}

/** A list entry with a title, a line of details that wraps, and controls. */
export const DetailRow = ({
  lead,
  title,
  detail,
  children,
}: {
  lead?: ComponentChildren;
  title: ComponentChildren;
  detail?: ComponentChildren;
  children?: ComponentChildren;
}) => (
  <li class="detail-row">
    {lead && <span class="lead">{lead}</span>}
    <div class="detail-text">
      <div>{title}</div>
      {detail && <small>{detail}</small>}
    </div>
    <div class="actions">{children}</div>
  </li>
);

/** A history entry: the actor, the action and its time. */
export function HistoryRow({ actor, at, children }: { actor: string; at: number; children: ComponentChildren }) {
  return (
    <li>
      <span class="lead muted">{actor}</span>
      <span class="grow">{children}</span>
      <span class="when">
        <RelativeTime at={at} />
      </span>
    </li>
  );
}
