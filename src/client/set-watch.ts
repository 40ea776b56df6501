import { lstatSync } from 'node:fs';
import type { ForgeSite } from '../contract/forges.ts';
import type { Call, Reply, Request } from '../contract/operations/index.ts';
import type { ListedTemplate } from '../contract/operations/templates.ts';
import type { ParamDeclarations, ParamValues, TemplateLimits } from '../contract/params.ts';
import { Refusal } from '../contract/refusal.ts';
import { DAY, parseDurationOrThrow, MINUTE, parseDuration, SECOND } from '../core/duration.ts';
import { generateId } from '../core/digest.ts';
import { skipIfFileMissing } from '../core/errors.ts';
import { toJson, type Json } from '../core/json.ts';
import { parseTimestamp } from '../core/timestamp.ts';
import { completeParams } from '../watches/instances/default-params.ts';
import { describeMissingUrlTemplate } from '../watches/instances/url-hints.ts';
import { buildAliasTemplate, selectVariant } from './forge-alias.ts';
import { formatParamValues } from './format/param-values.ts';
import { WaitRetrier } from './outage.ts';
import { findCheckoutRoot, listEnclosingCheckouts } from './project.ts';
import { findResolver } from './template-resolvers/index.ts';

const FIRST_CHECK_TIMEOUT_MS = 5000;
/** Covers the time until the caller's own wait or reservation reaches the daemon. */
const HOLD_GRACE_MS = 1000;

export type ApprovedTemplate = ListedTemplate & {
  params: ParamDeclarations;
  template: TemplateLimits;
  /** For `ci` and `pr`: the template of each site. */
  variants?: (ForgeSite & { template: ApprovedTemplate })[];
};

export interface SetWatchOptions {
  params: Record<string, Json>;
  lifetime?: string | undefined;
  note?: string | undefined;
  session?: string | undefined;
  notify?: 'agent' | 'me' | undefined;
  /** The caller will wait for the watch next. */
  willWait?: boolean | undefined;
  /** The base directory of relative paths. Undefined for a client on another host. */
  workingDirectory: string | undefined;
}

/** A watch that was just set, with the result of its first check. */
export type SetWatchResult = Reply<'flow.get'> & { new: boolean; remarks: string[] };

export async function listTemplates(call: Call): Promise<ApprovedTemplate[]> {
  const { packages } = await call('package.list', {});
  return packages.filter((template): template is ApprovedTemplate => template.params !== null);
}

/** `url` is the address that the caller wants to watch, if any, for the message of a refusal. */
export async function findTemplate(call: Call, name: string, url?: string): Promise<ApprovedTemplate> {
  const templates = await listTemplates(call);
  const match = templates.find((template) => template.package === name) ?? buildAliasTemplate(name, templates);
  if (match) return match;
  if (name === 'url') throw new Refusal('package_unknown', describeMissingUrlTemplate(url));
  const approvedNames = templates.map((template) => template.package).join(', ') || 'none';
  throw new Refusal('package_unknown', `No approved template is named ${name}. Approved templates: ${approvedNames}.`);
}

export function normalizeParamValues(
  { params }: Pick<ApprovedTemplate, 'params'>,
  { params: inputValues, workingDirectory }: SetWatchOptions,
): Record<string, Json> {
  return completeParams(params, inputValues, { workingDirectory, findCheckout: findCheckoutRoot, now: Date.now() });
}

export async function resolveParamValues(
  call: Call,
  template: ApprovedTemplate,
  options: SetWatchOptions,
): Promise<Record<string, Json>> {
  const values = normalizeParamValues(template, options);
  return (await findResolver(template)?.resolve(values, { ...options, call, template })) ?? values;
}

/** Defaults to a day, or to a week after a one-shot watch's due time, so that the watch still fires after downtime. */
function resolveLifetime(
  { template, fires_at }: ApprovedTemplate,
  values: Record<string, Json>,
  requestedLifetime: string | undefined,
  minLifetimeMs: number,
): string {
  const dueTime = values[fires_at ?? ''];
  const untilDueMs = (typeof dueTime === 'string' ? (parseTimestamp(dueTime) ?? 0) : 0) - Date.now();
  if (requestedLifetime !== undefined && (parseDuration(requestedLifetime) ?? Infinity) <= untilDueMs) {
    throw new Refusal(
      'invalid_params',
      `A watch with lifetime ${requestedLifetime} would expire before it is due. Omit the lifetime.`,
    );
  }
  const defaultMs = untilDueMs > 0 ? untilDueMs + 7 * DAY : minLifetimeMs + DAY;
  if (requestedLifetime !== undefined) return requestedLifetime;
  return defaultMs < parseDurationOrThrow(template.max_lifetime)
    ? `${Math.ceil(defaultMs / SECOND)}s`
    : template.max_lifetime;
}

/** A watch resolves a symlink once, when it is set, so it does not follow a retargeted link such as `latest.log`. */
function listSymlinkWarnings(
  { params }: ApprovedTemplate,
  inputValues: Record<string, Json>,
  boundValues: ParamValues,
): string[] {
  return Object.entries(inputValues).flatMap(([name, path]) =>
    params[name]?.type === 'path' &&
    typeof path === 'string' &&
    skipIfFileMissing(() => lstatSync(path))?.isSymbolicLink()
      ? `${path} is a link. The watch stays on ${boundValues[name]} if the link changes.`
      : [],
  );
}

/** Names each path, and each value that depends on where or when the watch was set, so that a wrong one is noticed. */
function listResolvedValues(
  { params }: ApprovedTemplate,
  inputValues: Record<string, Json>,
  boundValues: ParamValues,
): string[] {
  const resolvedEntries = Object.entries(params).flatMap(([name, { type, internal, default: defaultValue }]) => {
    if (internal && type === 'string') return [];
    const value = boundValues[name];
    const rawValue = inputValues[name] ?? defaultValue;
    const inputValue = Array.isArray(rawValue) ? value : rawValue;
    const matchesInput = value === inputValue || String(value) === inputValue || String(value) === toJson(inputValue);
    return value !== undefined && (type === 'path' || type === 'repo' || !matchesInput) ? [[name, value] as const] : [];
  });
  return resolvedEntries.length > 0 ? [`Using ${formatParamValues(Object.fromEntries(resolvedEntries))}`] : [];
}

/** Sets a watch on the newest approved version of `namedTemplate`, with default parameters and lifetime applied. */
export async function setWatch(
  call: Call,
  namedTemplate: ApprovedTemplate,
  options: SetWatchOptions,
): Promise<SetWatchResult> {
  const { note, session, notify } = options;
  const { template, values } = await selectVariant(namedTemplate, options.params, options.workingDirectory);
  const params = await resolveParamValues(call, template, { ...options, params: values });
  const minLifetimeMs = await findResolver(template)?.getMinLifetimeMs?.(params, { ...options, call, template });
  const expires_in = resolveLifetime(template, params, options.lifetime, Math.max(minLifetimeMs ?? 0, 0));
  const request: Request<'flow.instantiate'> = {
    template: template.package,
    version: template.version,
    params,
    expires_in,
    note,
    session,
    worktree:
      session || !options.workingDirectory ? undefined : listEnclosingCheckouts(options.workingDirectory).at(-1),
    notify,
  };
  const hold_id = generateId('hold', 12);
  // A hold is optional, so its failure must not fail the call.
  const holdItems = async (duration_ms: number, flow_id?: string): Promise<unknown> =>
    session && call('inbox.hold', { session, hold_id, flow_id, duration_ms }).catch(() => undefined);

  // The first check may end the watch. The caller then prints the result, which a hook must not deliver as well.
  await holdItems(FIRST_CHECK_TIMEOUT_MS + HOLD_GRACE_MS);
  let watch: Reply<'flow.get'> | undefined;
  let created: Reply<'flow.instantiate'>;
  try {
    created = await call('flow.instantiate', request);
    // The watch exists now, so a short outage must not be reported as a failure to set it.
    watch = await new WaitRetrier({ timeoutMs: MINUTE }).retry((signal) =>
      call('flow.get', { flow_id: created.flow_id, wait_ms: FIRST_CHECK_TIMEOUT_MS }, signal),
    );
  } finally {
    await holdItems(watch && (options.willWait || watch.state === 'ended') ? HOLD_GRACE_MS : 0, watch?.flow_id);
  }
  return {
    ...watch,
    new: created.new,
    remarks: [
      ...listResolvedValues(template, options.params, created.params),
      ...listSymlinkWarnings(template, params, created.params),
      ...(created.warning ? [created.warning] : []),
    ],
  };
}
