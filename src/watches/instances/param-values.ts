import { isAbsolute } from 'node:path';
import { assertLocalCaller } from '../../access/locality.ts';
import { describeParamConstraint } from '../../contract/describe-param.ts';
import type { TemplateManifest } from '../../contract/manifest.ts';
import { LIST_SEPARATOR } from '../../contract/list-param.ts';
import type { ParamDeclaration, ParamValue, ParamValues } from '../../contract/params.ts';
import { findPlaceholders } from '../../contract/placeholders.ts';
import type { PathGrant } from '../../contract/plan.ts';
import { Refusal } from '../../contract/refusal.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { DURATION_HINT, parseDurationOrThrow, parseDuration } from '../../core/duration.ts';
import { compareBytes, toJson, type Json } from '../../core/json.ts';
import { expandHome, isInside, tryResolvePath } from '../../core/paths.ts';
import { truncateText, quoteShellArgument } from '../../core/text.ts';
import { formatTimestamp, parseTimestamp } from '../../core/timestamp.ts';
import type { DirectoryPolicy } from '../../host/directory-policy.ts';
import { isForbidden } from '../../host/path-grants.ts';
import { detectRepoLayout } from '../../git/layout.ts';
import { findPathViolation, formatViolation } from '../bounds/find-violation.ts';
import { describeForbiddenPath } from '../bounds/forbidden-path.ts';
import { createParamError } from './param-error.ts';
import { hasHostLocalGrants } from './plan.ts';
import { findLoopbackUrlHint } from './url-hints.ts';

const MAX_TEXT_BYTES = 4096;
const MAX_PATTERN_BYTES = 256;

/** The constraints on a parameter value, in addition to its declaration. */
export interface ValidationContext {
  now: number;
  forbidden: readonly string[];
  /** `heed allow` can widen this template's bounds. */
  bundled?: boolean;
  /** The watch owner's policy. Absent when there is no owner, as when a manifest's defaults are validated. */
  policy?: DirectoryPolicy;
  /** For a bundled template, whose approved versions may list a host that has since been removed. */
  allowedHosts?: string[];
  /** Whether the caller is on another machine. */
  remote?: boolean | undefined;
}

interface BoundValue {
  value: ParamValue;
  grant?: PathGrant;
}

export interface BoundParams {
  values: ParamValues;
  /** The grant that each `path` or `repo` parameter's placeholder resolves to, by parameter name. */
  grants: Map<string, PathGrant>;
}

export const NO_PARAMS: BoundParams = { values: {}, grants: new Map() };

/** Validates supplied values, fills in defaults, and returns them in canonical form. */
export function bindParams(
  manifest: TemplateManifest,
  suppliedValues: Record<string, Json>,
  context: ValidationContext,
): BoundParams {
  if (hasHostLocalGrants(manifest)) assertLocalCaller(context, `A ${manifest.id} watch`);
  const declarations = new Map(Object.entries(manifest.params));
  const inputs = new Map(Object.entries(suppliedValues));
  const headerPlaceholders = findPlaceholders(manifest.trigger, ['trigger']).filter(
    ({ position }) => position === 'header',
  );
  const bound: BoundParams = { values: {}, grants: new Map() };

  for (const name of deduplicateValues([...declarations.keys(), ...inputs.keys()]).toSorted(compareBytes)) {
    const param = declarations.get(name);
    if (!param) {
      const declaredNames = [...declarations.keys()].join(', ') || 'none';
      const message = `${manifest.id} has no parameter ${truncateText(name, 80)}. It takes: ${declaredNames}.`;
      throw new Refusal('param_unknown', message, { param: name, bound: null });
    }
    const input = inputs.has(name) ? inputs.get(name) : param.default;
    if (input === undefined) {
      throw new Refusal('param_missing', `${manifest.id} needs ${name}: ${describeParamConstraint(param)}.`, {
        param: name,
        bound: param as Json,
      });
    }
    const { value, grant } = bindParam(name, param, input, context);
    const byteLength = Buffer.byteLength(String(value));
    if (
      headerPlaceholders.some((placeholder) => placeholder.param === name) &&
      (byteLength < 1 || byteLength > MAX_PATTERN_BYTES)
    ) {
      throw createParamError(name, param, `${name} filters events, so it must be 1 to ${MAX_PATTERN_BYTES} bytes.`);
    }
    bound.values[name] = value;
    if (grant) bound.grants.set(name, grant);
  }
  return bound;
}

interface ParamErrors {
  /** States the parameter's constraint and the rejected value, followed by `hint`. */
  createConstraintError: (hint?: string) => Refusal;
  createError: (message: string) => Refusal;
}

export function bindParam(name: string, param: ParamDeclaration, input: Json, context: ValidationContext): BoundValue {
  const createError = (message: string) => createParamError(name, param, message);
  const createConstraintError = (hint = '') => {
    const inputText = typeof input === 'object' && input ? 'a list or an object' : truncateText(toJson(input), 200);
    return createError(`${name} must be ${describeParamConstraint(param)}, not ${inputText}. ${hint}`.trim());
  };
  const errors = { createConstraintError, createError };
  if (param.type === 'integer') {
    if (typeof input !== 'number' || !Number.isSafeInteger(input) || input < param.min || input > param.max)
      throw createConstraintError();
    return { value: input };
  }
  if (typeof input !== 'string' || !input.isWellFormed() || Buffer.byteLength(input) > MAX_TEXT_BYTES)
    throw createConstraintError();
  switch (param.type) {
    case 'path':
    case 'repo':
      return bindPath(param, input, context, errors);
    case 'url':
      return { value: validateUrl(param.hosts, input, context, errors) };
    case 'timestamp':
      return { value: normalizeTimestamp(parseDurationOrThrow(param.max_ahead), input, context.now, errors) };
    case 'duration': {
      const durationMs = parseDuration(input);
      if (durationMs === undefined) throw createConstraintError(`Write ${DURATION_HINT}.`);
      if (durationMs < parseDurationOrThrow(param.min) || durationMs > parseDurationOrThrow(param.max))
        throw createConstraintError();
      return { value: input };
    }
    case 'string': {
      const items = param.list ? input.split(LIST_SEPARATOR) : [input];
      if (Buffer.byteLength(input) > param.max_bytes || items.some((item) => /\p{Cc}/u.test(item)))
        throw createConstraintError();
      if (items.length > 1 && items.includes('')) throw createConstraintError('An item must not be empty.');
      return { value: input };
    }
    case 'enum':
      if (!param.values.includes(input)) throw createConstraintError();
      return { value: input };
  }
}

const NEW_VERSION_HINT = 'Only a new version of the template can allow more.';
const UPGRADE_HINT = 'The upgraded template allows this path. The operator approves its card in: heed tray';

function bindPath(
  param: ParamDeclaration & { under: string[] },
  input: string,
  context: ValidationContext,
  { createConstraintError, createError }: ParamErrors,
): BoundValue {
  const expanded = expandHome(input);
  if (!isAbsolute(expanded) || input.includes('\0')) throw createConstraintError('The path must be absolute.');
  const resolved = tryResolvePath(expanded);
  if (!resolved) throw createConstraintError('The path contains a symbolic link loop or an unreadable directory.');
  const { path, exists } = resolved;
  if (isForbidden(path, context.forbidden)) throw createError(describeForbiddenPath(path));

  const { policy, bundled: confined = false } = context;
  const roots = param.under.flatMap((root) => tryResolvePath(expandHome(root))?.path ?? []);
  const isUnderRoots = param.under.length === 0 || roots.some((root) => isInside(path, root));
  if (!isUnderRoots && !confined) throw createConstraintError(NEW_VERSION_HINT);
  const violation = policy && findPathViolation(policy, path, confined);
  if (violation) throw createError(formatViolation(violation));
  if (!isUnderRoots) throw createConstraintError(UPGRADE_HINT);
  if (param.type === 'repo' && !detectRepoLayout(path))
    throw createConstraintError(
      'The path is not the root directory of a git repository. A branch or tag goes in another parameter, such as ref.',
    );
  const access = confined ? policy?.classifyPath(path) : undefined;
  const bounds = access?.kind === 'allowed' ? [access.root] : roots;
  return { value: path, grant: { path, bounds, pinned: exists, ...(confined && { confined }) } };
}

function validateUrl(
  hosts: string[],
  input: string,
  context: ValidationContext,
  { createConstraintError, createError }: ParamErrors,
): string {
  const url = /^https:\/\/[^\s\p{Cc}\\]+$/iu.test(input) && URL.canParse(input) ? new URL(input) : undefined;
  const loopbackHint = context.bundled ? findLoopbackUrlHint(input) : undefined;
  if (loopbackHint) throw createError(loopbackHint);
  if (!url) throw createConstraintError();
  if (url.username || url.password || url.port)
    throw createConstraintError('The URL must not contain a user name, password or port.');
  const allowHint = `To ask for access, run: heed allow ${quoteShellArgument(url.hostname)}`;
  if (!hosts.includes(url.hostname)) throw createConstraintError(context.bundled ? allowHint : NEW_VERSION_HINT);
  if (context.allowedHosts?.includes(url.hostname) === false)
    throw createError(`The host ${url.hostname} is no longer allowed. ${allowHint}`);
  return input;
}

function normalizeTimestamp(
  maxAheadMs: number,
  input: string,
  now: number,
  { createConstraintError }: ParamErrors,
): string {
  const timeMs = parseTimestamp(input);
  const currentTimeHint = `It is now ${formatTimestamp(now)}.`;
  if (timeMs === undefined)
    throw createConstraintError(
      `The timestamp must be in UTC, with at most three fractional digits. ${currentTimeHint}`,
    );
  if (timeMs < now || timeMs > now + maxAheadMs) throw createConstraintError(currentTimeHint);
  return formatTimestamp(timeMs);
}
