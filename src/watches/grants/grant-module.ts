import { describeParamConstraint } from '../../contract/describe-param.ts';
import type { Manifest } from '../../contract/manifest.ts';
import type { ParamDeclaration, ParamValues } from '../../contract/params.ts';
import { parsePlaceholderName } from '../../contract/placeholders.ts';
import type { Grants } from '../../contract/plan.ts';
import type { Reader } from '../../store/store.ts';
import type { WatchDependencies } from '../dependencies.ts';
import type { BoundParams } from '../instances/param-values.ts';

export type CardSection = 'parameters' | 'trigger' | 'grants' | 'limits';

/** The watch that a plan is built for. */
export interface PlanContext {
  agentId: string;
  bound: BoundParams;
}

/** The request that sets a watch. */
export interface WatchRequestContext extends PlanContext {
  db: Reader;
  dependencies: WatchDependencies;
  session: string | undefined;
  now: number;
}

/** Presents one top-level manifest field on the approval card, and converts it to a watch's grants. */
export interface GrantModule {
  section: CardSection;
  /** Returns the card's lines, which must differ for any two values of the field that have different effects. */
  describe(manifest: Manifest): string[];
  /** Returns a line for each permission that `next` has and `previous` lacks, including any that cannot be compared. */
  diff(previous: Manifest, next: Manifest): string[];
  /** Returns the field's grants for one watch. Absent for a field that grants no host call. */
  plan?(manifest: Manifest, context: PlanContext): Partial<Grants>;
  /**
   * Runs before a watch is set, and throws a `Refusal` if the field's grant cannot apply to these values now. Returned
   * values replace the bound ones, and so become part of the watch's id.
   */
  validate?(manifest: Manifest, context: WatchRequestContext): Promise<ParamValues | undefined>;
}

/** `size` increases with what the limit allows. */
export interface Limit {
  label: string | number | undefined;
  size: number;
}

export function diffLimit<Source>(
  name: string,
  previous: Source,
  next: Source,
  getLimit: (source: Source) => Limit,
): string[] {
  const [previousLimit, nextLimit] = [getLimit(previous), getLimit(next)];
  if (nextLimit.size <= previousLimit.size) return [];
  return [`${name}: ${nextLimit.label ?? 'none'}, was ${previousLimit.label ?? 'none'}`];
}

/** Compares permissions that are either held or not, each identified by its line. */
export function diffLines(previous: Manifest, next: Manifest, listLines: (manifest: Manifest) => string[]): string[] {
  return [...new Set(listLines(next)).difference(new Set(listLines(previous)))];
}

/** Each placeholder in a grant list gives a watch one more path or host, even if all have the same bounds. */
export function diffPlaceholderCount(field: string, previousValues: string[], nextValues: string[]): string[] {
  const countPlaceholders = (values: string[]): number => new Set(values.filter(parsePlaceholderName)).size;
  const [previousCount, nextCount] = [countPlaceholders(previousValues), countPlaceholders(nextValues)];
  if (nextCount <= Math.max(previousCount, 1)) return [];
  return [`${field}: ${nextCount} parameters for each watch, was ${previousCount}`];
}

/** Returns the bound value if `text` is a placeholder, and otherwise `text`. */
export function fillPlaceholder(text: string, { values }: BoundParams): string {
  const name = parsePlaceholderName(text);
  return name === undefined ? text : String(values[name]);
}

/** The declaration that `value` refers to, if it is a placeholder. */
export function findParam(manifest: Manifest, value: string): ParamDeclaration | undefined {
  const name = parsePlaceholderName(value);
  return name === undefined ? undefined : manifest.params?.[name];
}

/** Describes a placeholder's bounds, or returns `literalText` for a literal. */
export function describeValue(manifest: Manifest, value: string, literalText = value): string {
  const param = findParam(manifest, value);
  if (!param) return literalText;
  const name = parsePlaceholderName(value);
  if (param.type === 'url') return `the whole host of ${name}, not only that URL: ${param.hosts.join(', ')}`;
  return `${describeParamConstraint(param).replace(/^a (?=path|git)/, 'one ')}, chosen by ${name}`;
}
