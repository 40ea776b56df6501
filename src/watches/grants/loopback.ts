import type { LocalGetGrant, PortOwnerGrant } from '../../contract/local-grants.ts';
import type { Manifest } from '../../contract/manifest.ts';
import type { ParamValues } from '../../contract/params.ts';
import { createFieldError, Refusal } from '../../contract/refusal.ts';
import { formatViolation } from '../bounds/find-violation.ts';
import { classifyPortAccess, describeForeignPort } from '../bounds/port-access.ts';
import { normalizeWorktree } from '../bounds/port-owner.ts';
import { diffLimit, diffLines, type GrantModule, type WatchRequestContext } from './grant-module.ts';

/** Printable ASCII without `?` and `#`. */
const PATH_PATTERN = /^\/[!-"$->@-~]*$/;
const STATUS_PATTERN = /^[2-5](\d\d|xx)$/;

function describeGet({ net, params }: Manifest): string[] {
  if (!net?.loopback?.get) return [];
  const search = params?.['text']
    ? ", and whether the body contains text if a person allowed the port or the project's `heed exec` owns it"
    : '';
  return [`the status of a GET of one path without a query${search}; never the body`];
}

const describeOwner = ({ net }: Manifest): string[] =>
  net?.loopback?.owner ? ["which of its own project's worktrees owns one port, and that server's pid"] : [];

const describeOptions = (manifest: Manifest): string[] => [...describeGet(manifest), ...describeOwner(manifest)];

export function describeLoopbackGrant(manifest: Manifest): string[] {
  const { loopback } = manifest.net ?? {};
  return loopback
    ? [`whether local ports ${loopback.min} to ${loopback.max} are open`, ...describeOptions(manifest)]
    : [];
}

const addFieldName = (line: string): string => `net.loopback: ${line}`;

function isPortInRange({ net }: Manifest, port: number): boolean {
  return net?.loopback !== undefined && port >= net.loopback.min && port <= net.loopback.max;
}

function planOwner(manifest: Manifest, values: ParamValues): PortOwnerGrant | undefined {
  const port = Number(values['port']);
  const isGranted = manifest.net?.loopback?.owner && isPortInRange(manifest, port) && values['server'] !== 'any';
  return isGranted ? { port, worktree: String(values['worktree']) } : undefined;
}

function planGet(manifest: Manifest, values: ParamValues): LocalGetGrant | undefined {
  const grant = { port: Number(values['port']), path: String(values['path']), text: String(values['text'] ?? '') };
  const isGranted = manifest.net?.loopback?.get && isPortInRange(manifest, grant.port) && PATH_PATTERN.test(grant.path);
  if (!isGranted) return undefined;
  // Without a text, the watches of all worktrees share one poll.
  return grant.text ? { ...grant, ...planOwner(manifest, values) } : grant;
}

function validatePath(path: string): void {
  if (/[?#]/.test(path))
    throw createFieldError(
      'path',
      'path must not have a query string or a fragment, because a query can change state.',
    );
  if (!PATH_PATTERN.test(path))
    throw createFieldError(
      'path',
      'path must start with /, as /health does. Percent-encode spaces and non-ASCII text.',
    );
}

/** Pins `worktree` to one form, so that a watch has the same id from every client and subdirectory. */
async function validateWorktree(
  manifest: Manifest,
  { db, dependencies, agentId, bound }: WatchRequestContext,
): Promise<ParamValues> {
  const grant = planOwner(manifest, bound.values);
  if (!grant) return {};
  return { worktree: normalizeWorktree(await dependencies.policies.loadForPrincipal(db, agentId), grant.worktree) };
}

/** Pins `path` to `/` if only `status` or `text` asks for a GET. */
async function validateGet(
  manifest: Manifest,
  { db, dependencies, agentId }: WatchRequestContext,
  values: ParamValues,
): Promise<ParamValues | undefined> {
  const { net, params } = manifest;
  const { path: requestedPath, status, text, until } = values;
  if (!net?.loopback?.get || !(requestedPath || text || status !== params?.['status']?.default)) return undefined;
  const [port, path] = [Number(values['port']), String(requestedPath || '/')];
  validatePath(path);
  if (status !== undefined && !STATUS_PATTERN.test(String(status)))
    throw createFieldError('status', 'status must be from 200 to 599, or a class such as 2xx.');
  if (until === 'closed') throw createFieldError('until', 'until=closed takes no path, status or text.');
  if (dependencies.engine.localProber.policy.isOwnPort(port))
    throw new Refusal('not_permitted', `Port ${port} is Heed's own port, to which no watch may send a request.`);
  const grant = planOwner(manifest, values) ?? { port };
  if (text && (await classifyPortAccess(db, dependencies.policies, agentId, grant)) === 'foreign')
    throw new Refusal('not_permitted', formatViolation(describeForeignPort(port)));
  return { path };
}

export const loopbackModule = {
  section: 'grants',
  describe: (manifest) => describeLoopbackGrant(manifest).map(addFieldName),
  diff(previous, next) {
    const [previousPorts, nextPorts] = [previous.net?.loopback, next.net?.loopback];
    return [
      ...diffLimit('lowest local port', previousPorts?.min, nextPorts?.min, (port) => ({
        label: port,
        size: -(port ?? Infinity),
      })),
      ...diffLimit('highest local port', previousPorts?.max, nextPorts?.max, (port) => ({
        label: port,
        size: port ?? 0,
      })),
      ...diffLines(previous, next, describeOptions).map(addFieldName),
    ];
  },
  plan(manifest, { bound }) {
    const range = manifest.net?.loopback;
    const localGet = planGet(manifest, bound.values);
    const portOwner = planOwner(manifest, bound.values);
    return {
      ...(range && { loopback: { min: range.min, max: range.max } }),
      ...(localGet && { localGet }),
      ...(portOwner && { portOwner }),
    };
  },
  validate: async (manifest, context) => {
    const pinnedValues = await validateWorktree(manifest, context);
    return { ...pinnedValues, ...(await validateGet(manifest, context, { ...context.bound.values, ...pinnedValues })) };
  },
} satisfies GrantModule;
