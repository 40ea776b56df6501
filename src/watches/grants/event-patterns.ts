import type { EventPattern, Manifest } from '../../contract/manifest.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { toJson } from '../../core/json.ts';
import { describeValue, diffLimit, findParam } from './grant-module.ts';

const formatTopic = ({ module, name, version }: EventPattern): string => `${module}.${name} v${version}`;

export function describeEventPattern(manifest: Manifest, pattern: EventPattern): string {
  const { match = {}, max_age, lookback } = pattern;
  return [
    findParam(manifest, pattern.name)
      ? `any v${pattern.version} event that its own agent emits, whose name is ${describeValue(manifest, pattern.name)}`
      : `the event ${formatTopic(pattern)}`,
    ...Object.entries(match).map(([header, value]) => `header ${header} filtered to ${describeValue(manifest, value)}`),
    ...(max_age ? [`dropped after ${max_age} in the queue`] : []),
    ...(lookback ? [`including one up to ${lookback} before the watch was set`] : []),
  ].join('; ');
}

/** An event pattern with the values that each header filter can take: undefined for a string parameter. */
type BoundPattern = EventPattern & { filters: Map<string, string[] | undefined> };

function bindPatterns(manifest: Manifest, patterns: EventPattern[] = []): BoundPattern[] {
  const listFilterValues = (value: string): string[] | undefined => {
    const param = findParam(manifest, value);
    if (!param) return [value];
    return param.type === 'enum' ? param.values : undefined;
  };
  return patterns.map((pattern) => ({
    ...pattern,
    filters: new Map(Object.entries(pattern.match ?? {}).map(([header, value]) => [header, listFilterValues(value)])),
  }));
}

/** Whether `previous` can match every event that `pattern` can. */
function isCoveredBy(pattern: BoundPattern, previous: BoundPattern): boolean {
  if (pattern.module !== previous.module || pattern.name !== previous.name || pattern.version !== previous.version)
    return false;
  return previous.filters.entries().every(([header, previousValues]) => {
    if (!pattern.filters.has(header)) return false;
    return !previousValues || pattern.filters.get(header)?.every((value) => previousValues.includes(value));
  });
}

function diffAges(previous: EventPattern, next: EventPattern): string[] {
  return [
    ...diffLimit(`lookback of ${formatTopic(next)}`, previous.lookback, next.lookback, (label) => ({
      label,
      size: label ? parseDurationOrThrow(label) : 0,
    })),
    ...diffLimit(`max_age of ${formatTopic(next)}`, previous.max_age, next.max_age, (label) => ({
      label,
      size: label ? parseDurationOrThrow(label) : Infinity,
    })),
  ];
}

function describeNewPattern(pattern: BoundPattern): string {
  const filters = [...pattern.filters].map(
    ([header, values]) => `${header} is ${values?.map((value) => toJson(value)).join(' or ') ?? 'chosen by the agent'}`,
  );
  const filterText = filters.length > 0 ? ` where ${filters.join(' and ')}` : '';
  return `${formatTopic(pattern)}${filterText}${pattern.lookback ? `, with lookback ${pattern.lookback}` : ''}`;
}

/** Compares the patterns that `getPatterns` selects. `verb` prefixes the line of a pattern that matches new events. */
export function diffEventPatterns(
  verb: string,
  previous: Manifest,
  next: Manifest,
  getPatterns: (manifest: Manifest) => EventPattern[] | undefined,
): string[] {
  const previousPatterns = bindPatterns(previous, getPatterns(previous));
  return bindPatterns(next, getPatterns(next)).flatMap((pattern) => {
    const [shortestDiff] = previousPatterns
      .filter((previousPattern) => isCoveredBy(pattern, previousPattern))
      .map((previousPattern) => diffAges(previousPattern, pattern))
      .toSorted((first, second) => first.length - second.length);
    return shortestDiff ?? `${verb} ${describeNewPattern(pattern)}`;
  });
}
