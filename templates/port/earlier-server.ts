/** A server that answers the first check may be from an earlier run. */
export const listEarlierServerWarnings = (): string[] =>
  trigger.first ? ['It already answered when the watch was set, so it may not be a server that you just started.'] : [];
