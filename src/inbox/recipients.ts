// The values of a `session` column that name no session. Session names contain no control characters.

/** A caller that named no session. No conversation is given its items. */
export const NO_SESSION = '';

/** The agent as a whole, as for a watch that a person set. The first reader takes each item. */
export const ANY_SESSION = '\u0001any';

/** The agent's owner, who has a separate inbox. */
export const OWNER_SESSION = '\u0001person';

const WORKTREE_SESSION_PREFIX = '\u0001worktree ';

/** The callers with no session in `worktree`, for a watch whose `NO_SESSION` subscriber is in another worktree. */
export const toWorktreeSession = (worktree: string): string => WORKTREE_SESSION_PREFIX + worktree;

/** Whether `session` has its own row of `inbox_deliveries` for each item. */
export const hasOwnDeliveries = (session: string): boolean =>
  session !== NO_SESSION && session !== ANY_SESSION && session !== OWNER_SESSION;

export const isNamedSession = (session: string): boolean =>
  hasOwnDeliveries(session) && !session.startsWith(WORKTREE_SESSION_PREFIX);
