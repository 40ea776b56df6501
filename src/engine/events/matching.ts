import type { PublishedEvent } from '../../contract/operations/events.ts';
import { fromJson, toJson, type JsonText } from '../../core/json.ts';

export const AGENT_MODULE = 'agent';

type Headers = Record<string, string>;

/** For each header of a filter, the lengths of its literal prefix and suffix, or null if it has no wildcard. */
export type FilterShape = JsonText<[header: string, ends: [number, number] | null][]>;

/** Prefix and suffix lengths are rounded down to these values, which bounds the number of shapes per topic. */
const AFFIX_LENGTHS = [64, 48, 32, 24, 20, 16, 14, 12, 10, 8, 7, 6, 5, 4, 3, 2, 1];

/** The topic of an agent's event contains `agentId`, so other agents' watches cannot match the event. */
export function getEventTopic(
  { module, name, version }: Pick<PublishedEvent, 'module' | 'name' | 'version'>,
  agentId: string,
): string {
  return `${module === AGENT_MODULE ? `@${agentId}` : module} ${name} ${version}`;
}

/** Only the `repo` header is case-insensitive, and only for ASCII letters. */
function getHeaderValue(headers: Headers, header: string): string | undefined {
  const value = Object.hasOwn(headers, header) ? headers[header] : undefined;
  return header === 'repo' ? value?.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()) : value;
}

/** `*` matches any text, including slashes. */
function matchesWildcard(pattern: string, value: string): boolean {
  if (!pattern.includes('*')) return value === pattern;
  const [prefix = '', ...middle] = pattern.split('*');
  const suffix = middle.pop() ?? '';
  let offset = prefix.length;
  for (const part of middle) {
    const index = value.indexOf(part, offset);
    if (index < 0) return false;
    offset = index + part.length;
  }
  return value.startsWith(prefix) && value.endsWith(suffix) && offset <= value.length - suffix.length;
}

export function matchesFilter(filter: Headers, headers: Headers): boolean {
  return Object.keys(filter).every((header) => {
    const value = getHeaderValue(headers, header);
    return value !== undefined && matchesWildcard(getHeaderValue(filter, header) ?? '', value);
  });
}

export function computeFilterShape(filter: Headers): FilterShape {
  const roundDownLength = (length: number): number => AFFIX_LENGTHS.find((candidate) => candidate <= length) ?? 0;
  const getAffixLengths = (pattern: string): [number, number] | null =>
    pattern.includes('*')
      ? [roundDownLength(pattern.indexOf('*')), roundDownLength(pattern.length - pattern.lastIndexOf('*') - 1)]
      : null;
  return toJson(
    Object.keys(filter)
      .toSorted()
      .map((header): [string, [number, number] | null] => [header, getAffixLengths(filter[header] ?? '')]),
  );
}

/**
 * Returns a function that builds an index key from the parts of the headers that `shape` selects. A filter and every
 * event that it matches have the same key, so an event is compared only with filters that share its literal parts.
 */
export function createLookupKeyBuilder(topic: string, shape: FilterShape): (headers: Headers) => string {
  const headerShapes = fromJson(shape);
  return (headers) => {
    const parts = headerShapes.map(([header, affixLengths]) => {
      const value = getHeaderValue(headers, header);
      return affixLengths && value !== undefined
        ? [header, value.slice(0, affixLengths[0]), value.slice(value.length - affixLengths[1])]
        : [header, value];
    });
    // 600 characters distinguish filters, and fit in an index key on both databases.
    return `${topic} ${JSON.stringify(parts).slice(0, 600).toWellFormed()}`;
  };
}
