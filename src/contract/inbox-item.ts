// The CLI and the hooks need this file at startup, so it is separate from the schema.
import type * as z from 'zod';
import type { inboxItem } from './inbox-item-schema.ts';

/** From least to most intrusive. */
export const ACTIONS = ['silent', 'piggyback', 'wake'] as const;
export const OUTCOMES = ['met', 'failed'] as const;

export type InboxItem = z.infer<typeof inboxItem>;
export type Action = InboxItem['action'];
export type Outcome = (typeof OUTCOMES)[number];

/** The fields that the sender supplies. The inbox sets the others. */
export type ItemContent = Pick<InboxItem, 'kind' | 'action' | 'outcome' | 'title' | 'body' | 'data' | 'links'>;

/** Whether the item reports how its watch finished. */
export const isResultItem = ({ outcome, kind }: InboxItem): boolean =>
  outcome !== undefined || kind === 'ended' || kind === 'expired' || kind === 'revoked';
