import { isRunNote } from '../../../src/contract/text-markers.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { formatLocalTime } from '../../components/index.ts';
import { buildHref } from '../../lib/router.ts';
import { capitalize } from '../../lib/text.ts';

const UTC_TIMESTAMP_PATTERN = /\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?Z/g;

/** Escapes a watch's summary, value or notice title, and shows its timestamps in the browser's time zone. */
export const formatWatchText = (text: string): string =>
  escapeLine(text).replaceAll(UTC_TIMESTAMP_PATTERN, (timestamp) =>
    Number.isNaN(Date.parse(timestamp)) ? timestamp : formatLocalTime(Date.parse(timestamp)),
  );

/** Turns `fail_text` into "Fail text". */
export const formatParamLabel = (name: string): string => capitalize(name.replaceAll('_', ' '));

export const buildWatchHref = (watchId: string): string => buildHref(['watches', watchId]);

/** Omits the hint that Heed adds to a run's watches, which is for the agent. */
export const listAgentNotes = (notes: string[]): string[] => notes.filter((note) => !isRunNote(note)).map(escapeLine);
