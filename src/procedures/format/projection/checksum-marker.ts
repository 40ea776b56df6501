// Generated text embeds its own checksum, so that manual edits are detectable in any clone.
import type { ProcedureRecord } from '../../../contract/procedure.ts';
import { sha256 } from '../../../core/digest.ts';

const MARKER_PATTERN =
  /(?<=<!-- |"generated": ")heed:(?:generated|begin) (?:(flow_\w+) ([\d.]+) )?sha256:([0-9a-f]{16})/;
const PLACEHOLDER_HASH = '0'.repeat(16);

export interface ChecksumMarker {
  procedureId: string | undefined;
  version: string | undefined;
  checksum: string;
  /** Whether the text has the bytes that `checksum` hashes. */
  intact: boolean;
}

/** Ignores line endings, a byte-order mark and trailing whitespace, which editors and git may change. */
export const normalizeForComparison = (text: string): string =>
  text
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n')
    .trimEnd();

const replaceHash = (text: string, hash: string): string =>
  text.replace(MARKER_PATTERN, (marker) => marker.slice(0, -hash.length) + hash);
export const clearChecksum = (text: string): string => replaceHash(text, PLACEHOLDER_HASH);
const computeChecksum = (text: string): string => sha256(normalizeForComparison(clearChecksum(text))).slice(0, 16);

/** Creates a marker with a zero hash, for `fillChecksumMarker` to complete. */
export const createMarkerPlaceholder = (subject: Pick<ProcedureRecord, 'flow_id' | 'version'> | 'block'): string =>
  `heed:${subject === 'block' ? 'begin' : `generated ${subject.flow_id} ${subject.version}`} sha256:${PLACEHOLDER_HASH}`;

export const fillChecksumMarker = (text: string): string => replaceHash(text, computeChecksum(text));

export function parseChecksumMarker(text: string): ChecksumMarker | undefined {
  const [, flowId, version, hash] = MARKER_PATTERN.exec(text) ?? [];
  return hash === undefined
    ? undefined
    : { procedureId: flowId, version, checksum: hash, intact: hash === computeChecksum(text) };
}
