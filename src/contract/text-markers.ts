// Where a channel carries only text, the writer and the reader share one of these markers. Other text can be reworded.

/** Starts each message that a harness may submit as a prompt, so that capture does not attribute it to the person. */
export const HEED_MESSAGE_MARKER = 'Heed';

/** Precede a watch id in output, so that a `tool` hook can claim the watch. No regular expression metacharacters. */
export const WATCH_MARKERS = {
  created: 'Watching as',
  reused: 'Watching again as',
  awaited: 'waiting for the watch',
} as const;

const ANNOUNCED_WATCH = new RegExp(`(?:${Object.values(WATCH_MARKERS).join('|')}) ([\\w-]+_[0-9a-f]{16})`, 'g');

/** Returns the watch ids in `text` that follow one of `WATCH_MARKERS`. */
export function findAnnouncedWatchIds(text: string): string[] {
  return [...text.matchAll(ANNOUNCED_WATCH)].flatMap(([, watchId]) => watchId ?? []);
}

/** Start the headings of an approval card that the Hub styles specially. */
export const CARD_HEADING_MARKERS = { script: 'Script', warnings: 'Take care', addedGrants: 'Beyond' } as const;

/** Starts the finding about a harness that is installed and has no hooks, which the Hub labels. */
export const NOT_CONNECTED_MARKER = 'Heed cannot wake it';

/** Links the inbox items that carry this note to a run. The store keeps the link only in the note. */
export const appendRunId = (note: string, runId: string): string => `${note} ${runId}`;

/** Returns the run id that `appendRunId` added to `note`, if any. */
export const findRunId = (note: string): string | undefined => / (run_[a-z0-9_]{1,48})$/.exec(note)?.[1];

/** The note of a run's notices and proof watches. */
export const formatNextStepHint = (runId: string): string =>
  appendRunId('For what comes next: heed flow run next', runId);

/** Whether Heed wrote `note` for a run, as opposed to the agent. */
export const isRunNote = (note: string): boolean => note.endsWith(formatNextStepHint(findRunId(note) ?? ''));
