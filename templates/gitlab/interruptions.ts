// GitLab records the end of an automatic merge only in system notes. Makes no host calls.
import type { Blocker } from '../forge/forge.ts';

const DEQUEUED_NOTE = /^(removed|aborted) this merge request from the merge train/;
const AUTO_MERGE_DISABLED_NOTE = /^(cancell?ed|aborted) (the automatic merge|automatic add to merge train)/;
const AUTO_MERGE_ENABLED_NOTE =
  /^(enabled (an )?automatic |started a merge train|added this merge request to the merge train)/;
const PUSH_NOTE = /^added \d+ commit/;

/** Returns the last interruption, unless a later push or automatic merge has superseded it. */
export function findInterruption(systemNotes: { id: number; body: string }[]): Blocker | undefined {
  let interruption: Blocker | undefined;
  for (const { id, body } of systemNotes.toSorted((a, b) => a.id - b.id)) {
    const kind = DEQUEUED_NOTE.test(body) ? 'dequeued' : AUTO_MERGE_DISABLED_NOTE.test(body) && 'auto_merge_disabled';
    // The note of the push that caused an interruption can follow it.
    const isLaterPush = PUSH_NOTE.test(body) && !interruption?.detail?.includes('source branch was updated');
    if (kind) interruption = { kind, id: String(id), detail: / because (.*?)(\. \[Learn more\]|$)/m.exec(body)?.[1] };
    else if (isLaterPush || AUTO_MERGE_ENABLED_NOTE.test(body)) interruption = undefined;
  }
  return interruption;
}
