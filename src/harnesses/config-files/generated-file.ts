// A JavaScript file that Heed writes whole. Its first line has a checksum, so that an edit is detectable in any clone.
import { sha256 } from '../../core/digest.ts';

const HEADER_PATTERN = /^\/\/ Written by heed connect\. checksum:(\w{16})$/m;

/** Ignores the characters that a formatter or git may change. */
const computeChecksum = (source: string): string => sha256(source.replaceAll(/[\s'";,()]/g, '')).slice(0, 16);

const readChecksum = (text: string): string | undefined => HEADER_PATTERN.exec(text)?.[1];

export const isGeneratedFile = (text: string): boolean => readChecksum(text) !== undefined;

export function isEditedGeneratedFile(text: string): boolean {
  const checksum = readChecksum(text);
  return checksum !== undefined && checksum !== computeChecksum(text.replace(HEADER_PATTERN, ''));
}

/** Returns `source` with its header, or `text` if that is equivalent or the user has edited it. */
export function updateGeneratedFile(text: string | undefined, source: string): string {
  const checksum = computeChecksum(source);
  if (text?.trim()) {
    if (!isGeneratedFile(text)) throw new Error('it exists and is not marked as written by Heed');
    if (readChecksum(text) === checksum || isEditedGeneratedFile(text)) return text;
  }
  return `// Written by heed connect. checksum:${checksum}\n${source}`;
}

/** Returns undefined if Heed wrote `text`. Throws if it was edited since, because the harness would still load it. */
export function removeGeneratedFile(text: string | undefined): string | undefined {
  if (text === undefined || !isGeneratedFile(text)) return text;
  if (isEditedGeneratedFile(text)) throw new Error('it has been edited, so delete it yourself and repeat this command');
  return undefined;
}
