import { isListParam, LIST_SEPARATOR } from '../../../src/contract/list-param.ts';
import type { ListedTemplate } from '../../../src/contract/operations/templates.ts';
import type { ParamDeclaration, ParamValue, ParamValues } from '../../../src/contract/params.ts';
import { isRefusal, Refusal } from '../../../src/contract/refusal.ts';
import {
  findFileParamIssue,
  inferCondition,
  listRegexes,
  type FileParams,
} from '../../../src/core/file-watch-params.ts';
import { findGitParamIssue, type GitParams } from '../../../src/core/git-watch-params.ts';
import { createParamIssue, type ParamIssue } from '../../../src/core/param-issue.ts';
import { findRegexIssue } from '../../../src/core/regex-issue.ts';
import { findUrlParamIssue, type UrlCondition } from '../../../src/core/url-watch-params.ts';
import { createFieldError, splitList } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { navigate } from '../../lib/router.ts';
import { capitalize } from '../../lib/text.ts';
import { buildWatchHref, formatParamLabel } from './format.ts';

/** Prevents collisions between the template's parameter names and the form's own field names. */
export const PARAM_FIELD_PREFIX = 'param.';
const FIRST_CHECK_TIMEOUT_MS = 2000;

/** Each of `regexes` is either `text` or a line of `fail_text`. */
async function findRegexParamIssue(regexes: string[], text: string): Promise<ParamIssue | undefined> {
  for (const regex of regexes) {
    const issue = await findRegexIssue(regex);
    if (issue) return createParamIssue(regex === text ? 'text' : 'fail_text', capitalize(issue));
  }
  return undefined;
}

/** The rules of the bundled templates that a manifest cannot state. Breaking one fails the watch at once. */
const PARAM_VALIDATORS: Record<string, (values: object) => Promise<ParamIssue | undefined>> = {
  async file(values) {
    const params = inferCondition(values as FileParams);
    return findFileParamIssue(params) ?? findRegexParamIssue(listRegexes(params), params.text);
  },
  async git(values) {
    const params = values as GitParams;
    return findGitParamIssue(params) ?? findRegexParamIssue(params.regex === 'yes' ? [params.text] : [], params.text);
  },
  url: (values) => Promise.resolve(findUrlParamIssue(values as UrlCondition)),
};

function parseParamValue(param: ParamDeclaration, text: string): ParamValue {
  if (param.type === 'integer') return Number(text);
  if (param.type === 'timestamp') return new Date(text).toISOString();
  return isListParam(param) ? splitList(text).join(LIST_SEPARATOR) : text;
}

/** Returns a value for every parameter, with its default where the field is blank. */
function readParamValues({ params }: ListedTemplate, fields: Record<string, string>): ParamValues {
  const values: ParamValues = {};
  for (const [name, param] of Object.entries(params ?? {})) {
    const text = fields[PARAM_FIELD_PREFIX + name]?.trim();
    const value = text ? parseParamValue(param, text) : param.default;
    if (value === undefined) throw createFieldError(PARAM_FIELD_PREFIX + name, 'is required');
    values[name] = value;
  }
  return values;
}

/** Returns an error for the field of `param`, with labels in place of the parameter names in `message`. */
function createParamError({ params }: ListedTemplate, { param, message }: ParamIssue): Refusal {
  const text = message.replaceAll(
    /(?<![^\s(])([a-z0-9_]+)(?:=(\w+))?(?=[\s:;,.]|$)/g,
    (word, name: string, value, offset) => {
      const isName = Object.hasOwn(params ?? {}, name) && (value !== undefined || offset === 0 || name.includes('_'));
      return isName ? `${formatParamLabel(name)}${value === undefined ? '' : ` “${value}”`}` : word;
    },
  );
  return new Refusal('invalid_params', text.replace(/\.?$/, '.'), { field: PARAM_FIELD_PREFIX + param });
}

function toFieldError(template: ListedTemplate, error: unknown): unknown {
  if (isRefusal(error, 'lifetime_too_long'))
    return createFieldError('expires_in', `must be at most ${template.template?.max_lifetime}`);
  const param = error instanceof Refusal && error.detail?.['param'];
  return typeof param === 'string' ? createParamError(template, { param, message: (error as Refusal).message }) : error;
}

/** Sets a watch from the form's `fields`, and opens its page. */
export async function createWatch(template: ListedTemplate, fields: Record<string, string>): Promise<string> {
  const params = readParamValues(template, fields);
  const issue = template.bundled ? await PARAM_VALIDATORS[template.package]?.(params) : undefined;
  if (issue) throw createParamError(template, issue);
  const { flow_id } = await callOperation('flow.instantiate', {
    template: template.package,
    version: template.version,
    params,
    agent_id: fields['agent_id'],
    expires_in: fields['expires_in']?.trim() ?? '',
    note: fields['note']?.trim() || undefined,
  }).catch((error: unknown) => {
    throw toFieldError(template, error);
  });
  const { wait_status } = await callOperation('flow.get', { flow_id, wait_ms: FIRST_CHECK_TIMEOUT_MS });
  navigate(buildWatchHref(flow_id));
  if (wait_status === 'met') return 'The watch was met at once.';
  return wait_status === 'failed' || wait_status === 'failing' ? 'Its first check failed.' : 'The watch is set.';
}
