import { basename, dirname, isAbsolute, relative } from 'node:path';
import { LIST_SEPARATOR } from '../../contract/list-param.ts';
import type { Manifest } from '../../contract/manifest.ts';
import type { ParamDeclaration, ParamValue, ParamValues } from '../../contract/params.ts';
import {
  listReferencedParams,
  normalizeSummaryPart,
  PARAM_REFERENCE_PATTERN,
  type SummaryPart,
} from '../../contract/watch-summary.ts';
import { isCommandLogName } from '../../core/command-logs.ts';
import { isInside } from '../../core/paths.ts';
import { truncateText } from '../../core/text.ts';

const MAX_VALUE_LENGTH = 80;
const MAX_SUMMARY_LENGTH = 300;
const COMMIT_ID_PATTERN = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** Starts at the project's parent, so that the path still names the checkout or the worktree beside it. */
function shortenPath(path: string, projectRoot: string | undefined): string {
  const fileName = basename(path);
  if (isCommandLogName(fileName)) return `the log of ${fileName.split('.')[0]}`;
  const parent = projectRoot && dirname(projectRoot);
  const shortPath = (parent && parent !== '/' && isInside(path, parent) && relative(parent, path)) || path;
  return shortPath.length <= MAX_VALUE_LENGTH ? shortPath : `…${shortPath.slice(1 - MAX_VALUE_LENGTH).toWellFormed()}`;
}

function formatValue(param: ParamDeclaration | undefined, value: ParamValue, projectRoot: string | undefined): string {
  const text = String(value);
  if (param?.type === 'path' || param?.type === 'repo') return shortenPath(text, projectRoot);
  // A worktree that the script does not read is a string parameter.
  if (projectRoot && isAbsolute(text) && isInside(text, dirname(projectRoot))) return shortenPath(text, projectRoot);
  if (COMMIT_ID_PATTERN.test(text)) return text.slice(0, 7);
  const displayText = param?.type === 'url' ? text.replace(/^https:\/\//i, '') : text.replaceAll(LIST_SEPARATOR, ', ');
  return truncateText(displayText, MAX_VALUE_LENGTH);
}

function isPartIncluded({ text, when = {}, unless = {} }: SummaryPart, values: ParamValues): boolean {
  const hasValue = ([name, value]: [string, ParamValue]): boolean => values[name] === value;
  return (
    Object.entries(when).every(hasValue) &&
    !Object.entries(unless).some(hasValue) &&
    listReferencedParams(text).every((name) => (values[name] ?? '') !== '')
  );
}

/** For a template that declares no summary: its name, and the values that are not defaults. */
function buildDefaultText({ id, params = {} }: Manifest, values: ParamValues): string {
  const chosenNames = Object.entries(params)
    .filter(([name, param]) => !param.internal && ![undefined, '', param.default].includes(values[name]))
    .map(([name]) => name);
  return chosenNames.length > 0 ? `${id}: ${chosenNames.map((name) => `${name} {${name}}`).join(', ')}` : '';
}

/** Describes a watch in one line. `projectRoot` is the project of the watch's agent. */
export function formatWatchSummary(manifest: Manifest, values: ParamValues, projectRoot?: string): string {
  const parts = (manifest.summary ?? []).map(normalizeSummaryPart).filter((part) => isPartIncluded(part, values));
  const text = parts.map((part) => part.text).join(' ') || buildDefaultText(manifest, values);
  const summary = text.replaceAll(PARAM_REFERENCE_PATTERN, (_reference, name: string) =>
    formatValue(manifest.params?.[name], values[name] ?? '', projectRoot),
  );
  return truncateText(summary || `${manifest.id}: ${manifest.title ?? manifest.purpose}`, MAX_SUMMARY_LENGTH);
}

/** Describes each part of the manifest's summary, for its card. */
export function describeSummaryParts({ summary = [] }: Manifest): string[] {
  const formatCondition = (keyword: string, values: ParamValues | undefined): string =>
    values ? ` (${keyword} ${JSON.stringify(values)})` : '';
  return summary
    .map(normalizeSummaryPart)
    .map(({ text, when, unless }) => text + formatCondition('when', when) + formatCondition('unless', unless));
}
