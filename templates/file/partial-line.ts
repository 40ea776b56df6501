import { DEBOUNCE_MS } from './debounce.ts';
import type { Params } from './params.ts';
import type { FileSearch } from './search.ts';

const LINE_COMPLETION_MS = 2000;

/** Buffered output is flushed in multiples of this size, wherever its lines end. */
const OUTPUT_BUFFER_BYTES = 4096;

/** The remainder of an unterminated line could invalidate a regex match or contain `fail_text`. */
export const needsCompleteLine = ({ until, fail_text }: Params): boolean => until === 'matches' || fail_text !== '';

export const getPartialLineDebounceMs = (params: Params): number =>
  needsCompleteLine(params) ? LINE_COMPLETION_MS : DEBOUNCE_MS;

export const endsAtBufferBoundary = ({ cursor }: FileSearch): boolean => cursor.size % OUTPUT_BUFFER_BYTES === 0;
