import { truncateText, formatCount, type Notice } from '../shared/report.ts';
import type { Comment } from './forge.ts';

const MAX_LISTED_EVENTS = 6;
const MAX_SEEN_IDS = 4000;

export interface ActivityEvent {
  kind: string;
  /** Trusted text, written by the template. */
  description: string;
  comment?: Comment;
  lines?: string[];
  links?: (string | null)[];
  data?: Json;
}

/**
 * Returns the `comments` whose ids are not stored under `feedKey`, or none if that key is unset. The ids persist across
 * a reopening. The ids are a set, not a high-water mark, because a review gets its id before it is submitted.
 * With `isSnapshot`, an id that is absent from `comments` is forgotten.
 */
export async function filterUnseen(
  feedKey: string,
  comments: Comment[],
  isSnapshot = false,
): Promise<{ unseen: Comment[]; markSeen: () => Promise<unknown> }> {
  const storedIds = await kv.get<number[]>(feedKey);
  const seenIds = new Set(storedIds);
  const unseen = storedIds ? comments.filter(({ id }) => !seenIds.has(id)) : [];
  return {
    unseen,
    markSeen: () =>
      kv.set(
        feedKey,
        [...new Set([...(isSnapshot ? [] : seenIds), ...comments.map(({ id }) => id)])].slice(-MAX_SEEN_IDS),
      ),
  };
}

/** Omits HTML comments, in which bots keep their state. */
export const formatExcerpt = (body: string): string =>
  truncateText(
    body
      .slice(0, 5000)
      .replace(/<!--[^]*?(-->|$)/g, '')
      .slice(0, 1000)
      .replace(/\s+/g, ' ')
      .trim(),
    150,
  );

function formatEvent({ description, comment, lines = [] }: ActivityEvent): string[] {
  if (!comment) return [description, ...lines];
  const login = comment.author ?? 'somebody';
  const association = comment.association ? ` (${comment.association.toLowerCase()})` : '';
  const location = comment.path ? ` on ${truncateText(comment.path, 60)}` : '';
  const excerpt = formatExcerpt(comment.body);
  return [`${login}${association} ${description}${location}${excerpt ? `: ${excerpt}` : ''}`, ...lines];
}

/** Builds one notice for `events`: trusted summaries in the title, and truncated user text in the body. */
export function buildActivityNotice(
  subject: string,
  events: ActivityEvent[],
  url: string,
  data: Record<string, Json>,
): Notice & { lines: string[] } {
  const listedEvents = events.slice(0, MAX_LISTED_EVENTS);
  const kinds = [...new Set(events.map(({ kind }) => kind))];
  const summaries = kinds.map((kind) => {
    const eventsOfKind = events.filter((event) => event.kind === kind);
    return eventsOfKind[0]?.comment
      ? formatCount(eventsOfKind.length, kind.replace('_', ' '))
      : eventsOfKind[0]?.description;
  });
  return {
    title: `${subject}: ${summaries.join('; ')}`,
    lines: [
      ...listedEvents.flatMap(formatEvent),
      ...(events.length > listedEvents.length ? [`and ${events.length - listedEvents.length} more`] : []),
    ],
    links: [url, ...listedEvents.flatMap(({ comment, links = [] }) => (comment ? [comment.url] : links))],
    data: {
      ...data,
      events: events.slice(0, 30).map(({ kind, comment, data: eventData }) => ({
        kind,
        id: comment?.id,
        by: comment?.author,
        state: comment?.state,
        ...(eventData as object),
      })),
    },
  };
}
