import { Refusal } from '../../../contract/refusal.ts';
import { isRecord } from '../../../core/json.ts';
import { parseBundleFile } from '../bundle-file.ts';

const MAX_ENTRIES = 100;

export interface FrontmatterEntry {
  key: string;
  /** The entry as it was written. */
  source: string;
  /** What follows the key, parsed if it is valid YAML. */
  value: unknown;
}

function parseValue(source: string, key: string): unknown {
  try {
    const { document } = parseBundleFile(source, key);
    if (isRecord(document)) return document[key];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  return source.slice(source.indexOf(':') + 1).trim();
}

/** Parses each key by itself, because harnesses accept values that YAML does not, such as `argument-hint: [a] [b]`. */
export function parseFrontmatterEntries(lines: string[]): FrontmatterEntry[] {
  const sources = lines.join('\n').split(/\n(?=[\w-]+:)/);
  return sources.flatMap((source, index) => {
    const key = index < MAX_ENTRIES ? (/^([\w-]+):/.exec(source)?.[1] ?? '') : '';
    return source.trim() ? { key, source, value: key && parseValue(source, key) } : [];
  });
}
