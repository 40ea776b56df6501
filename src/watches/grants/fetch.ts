import type { FetchGrant, ManifestFetch } from '../../contract/fetch-grant.ts';
import { MANIFEST_DEFAULTS, type Manifest } from '../../contract/manifest.ts';
import { parsePlaceholderName } from '../../contract/placeholders.ts';
import { isUnderPrefix } from '../../contract/web.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import {
  diffLines,
  describeValue,
  diffPlaceholderCount,
  fillPlaceholder,
  findParam,
  type GrantModule,
  type PlanContext,
} from './grant-module.ts';

/** A fetch grant for one host and one method. */
interface RequestGrant extends Pick<ManifestFetch, 'credential' | 'probe'> {
  host: string;
  method: string;
  paths: readonly string[];
  /** Every watch gets the host, rather than only a watch whose parameter names it. */
  isStatic: boolean;
}

/** Describes what `grant` allows beyond plain requests. */
const listForgeCapabilities = ({ queries = [], job_logs }: ManifestFetch): string[] => [
  ...queries.map((name) => `running Heed's read-only GraphQL query ${name}`),
  ...(job_logs ? ["reading CI jobs' logs, which follows a redirect to any public host without the credential"] : []),
];

/** Lists one line for each capability, host, credential and path. */
const listCapabilityLines = ({ net }: Manifest): string[] =>
  (net?.fetch ?? []).flatMap((grant) =>
    listForgeCapabilities(grant).flatMap((capability) =>
      (grant.paths ?? MANIFEST_DEFAULTS.paths).map(
        (path) => `net.fetch: ${grant.host} under ${path} as ${grant.credential}, ${capability}`,
      ),
    ),
  );

function describeFetchGrant(manifest: Manifest, grant: ManifestFetch): string {
  const { host, methods = MANIFEST_DEFAULTS.methods, credential, paths = MANIFEST_DEFAULTS.paths, probe } = grant;
  const clauses = [
    describeValue(manifest, host),
    methods.length > 0 ? `by ${methods.join(' or ')}` : 'by no method',
    credential && `with the credential ${credential} under ${paths.join(', ') || 'no path'}`,
    probe && `asking for changes every ${probe}`,
    ...listForgeCapabilities(grant),
  ];
  return `net.fetch: ${clauses.filter(Boolean).join('; ')}`;
}

function listRequestGrants(manifest: Manifest): RequestGrant[] {
  return (manifest.net?.fetch ?? []).flatMap((grant) => {
    const { methods = MANIFEST_DEFAULTS.methods, paths = MANIFEST_DEFAULTS.paths, credential, probe } = grant;
    const param = findParam(manifest, grant.host);
    return (param?.type === 'url' ? param.hosts : [grant.host]).flatMap((host) =>
      methods.map((method) => ({ host, method, paths, credential, probe, isStatic: !param })),
    );
  });
}

function diffRequestGrant(previousGrants: RequestGrant[], grant: RequestGrant): string[] {
  const { host, method, credential, paths, probe, isStatic } = grant;
  const sameRequests = previousGrants.filter((previous) => previous.host === host && previous.method === method);
  const coveringGrants = sameRequests.filter((previous) => previous.isStatic || !isStatic);
  const previousPaths = coveringGrants.flatMap((previous) =>
    previous.credential === credential ? previous.paths : [],
  );
  const newPaths = credential ? paths.filter((path) => !isUnderPrefix(path, previousPaths)) : [];
  // Watches share a probed response, so removing `probe` can add requests too.
  const isProbeCovered = coveringGrants.some((previous) =>
    probe && previous.probe
      ? parseDurationOrThrow(previous.probe) <= parseDurationOrThrow(probe)
      : probe === previous.probe,
  );

  const lines: string[] = [];
  const prefix = `net.fetch: ${method} on ${host}`;
  if (coveringGrants.length === 0) lines.push(sameRequests.length > 0 ? `${prefix}, for every watch` : prefix);
  else if (!probe && !isProbeCovered) lines.push(`${prefix}, without sharing responses between checks`);
  if (newPaths.length > 0) lines.push(`${prefix}, with the credential ${credential} under ${newPaths.join(', ')}`);
  if (probe && !isProbeCovered) lines.push(`${prefix}, asking for changes every ${probe}`);
  return lines;
}

const listHostValues = ({ net }: Manifest): string[] => net?.fetch?.map(({ host }) => host) ?? [];

function planFetchGrant(grant: ManifestFetch, { bound }: PlanContext): FetchGrant {
  const {
    host,
    methods = [...MANIFEST_DEFAULTS.methods],
    paths = [...MANIFEST_DEFAULTS.paths],
    credential,
    probe,
    queries,
    job_logs,
  } = grant;
  return {
    host: parsePlaceholderName(host) ? new URL(fillPlaceholder(host, bound)).hostname : host,
    methods,
    paths,
    ...(credential && { credential }),
    ...(probe && { probeMs: parseDurationOrThrow(probe) }),
    ...(queries && { queries }),
    ...(job_logs && { jobLogs: true }),
  };
}

export const fetchModule = {
  describe: (manifest) => manifest.net?.fetch?.map((grant) => describeFetchGrant(manifest, grant)) ?? [],
  diff(previous, next) {
    const previousGrants = listRequestGrants(previous);
    return [
      ...listRequestGrants(next).flatMap((grant) => diffRequestGrant(previousGrants, grant)),
      ...diffLines(previous, next, listCapabilityLines),
      ...diffPlaceholderCount('net.fetch', listHostValues(previous), listHostValues(next)),
    ];
  },
  plan: ({ net }, context) => (net?.fetch ? { fetch: net.fetch.map((grant) => planFetchGrant(grant, context)) } : {}),
} satisfies Omit<GrantModule, 'section'>;
