// The short form of the bounds card. It states what the bundled templates can reach together, not each one's share.
import type { Manifest } from '../../contract/manifest.ts';
import type { SummaryParagraph } from '../../contract/operations/bounds.ts';
import { parsePlaceholderName } from '../../contract/placeholders.ts';
import { isBroadRoot } from '../../core/broad-root.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { formatCount } from '../../core/text.ts';
import { listWidenings, type GrantField } from '../grants/index.ts';
import type { BoundsCardContent } from './bounds-card.ts';

const summarizeList = (text: string, values: string[]): SummaryParagraph[] =>
  values.length > 0 ? [{ text, values: deduplicateValues(values) }] : [];

function summarizeNetwork({ net }: Manifest): string[] {
  const { fetch = [], loopback } = net ?? {};
  const probes = ['open', loopback?.owner && 'owner', loopback?.get && 'a GET'].filter(Boolean).join(', ');
  return [
    ...fetch.map(({ host, credential }) => {
      const target = parsePlaceholderName(host) ? 'allowed hosts' : host;
      return `fetch from ${target}${credential ? ' (with any stored token)' : ''}`;
    }),
    ...(loopback ? [`probe local ports ${loopback.min}-${loopback.max} (${probes})`] : []),
  ];
}

/** What each field lets a watch do. Null if it reaches nothing. A manifest field without an entry fails to compile. */
const SUMMARIZERS: Record<GrantField, ((manifest: Manifest) => (string | undefined)[]) | null> = {
  fs: ({ fs }) => [fs?.read && 'read allowed files', fs?.write && 'write allowed files'],
  git: ({ git }) => [git?.read && 'read allowed repositories'],
  net: summarizeNetwork,
  process: ({ process }) => [process && 'see whether a process runs'],
  agent: ({ agent }) => [agent && "see their agent's conversations and watches"],
  trigger: ({ trigger }) =>
    trigger.events?.map(({ module }) => `receive ${module === 'agent' ? "their agent's" : module} events`) ?? [],
  sinks: ({ sinks }) =>
    sinks?.map((sink) => ('agent' in sink && sink.agent !== '$self' ? 'wake other agents' : 'wake their agent')) ?? [],
  status: ({ status }) => [status && 'publish a status'],
  max_rate: null,
  params: null,
  template: null,
  deadline: null,
  state_epoch: null,
};

function summarizeDrafts({ drafts }: BoundsCardContent): string[] {
  if (drafts.length === 0) return [];
  const abilities = Object.values(SUMMARIZERS).flatMap((summarize) =>
    drafts.flatMap(({ parsedManifest }) => summarize?.(parsedManifest).filter((text) => text !== undefined) ?? []),
  );
  const updates = drafts.filter(({ previousManifest }) => previousManifest);
  const widenedCount = updates.filter(
    ({ previousManifest, parsedManifest }) =>
      previousManifest && listWidenings(previousManifest, parsedManifest).length > 0,
  ).length;
  const scriptCount = updates.filter(({ scriptChanged }) => scriptChanged).length;
  const templates = formatCount(drafts.length, 'bundled template');
  return [
    `Every agent may set watches from ${templates} without asking. They can ${deduplicateValues(abilities).join('; ')}.`,
    ...(updates.length > 0
      ? [
          `Of those, ${updates.length} replace an approved version: ${widenedCount} with wider grants, ${scriptCount} with a new script.`,
        ]
      : []),
  ];
}

/** Returns unescaped paragraphs. They name every new directory and host, and have every warning of the card. */
export function summarizeBoundsCard(content: BoundsCardContent, hasApprovedTemplates: boolean): SummaryParagraph[] {
  const { newProject, additions, portAdditions, skippedRoots, hosts, existingHosts } = content;
  const paths = additions.flatMap((addition) => addition.paths);
  const { foreign = [], unowned = [] } = Object.groupBy(paths, ({ owner }) => (owner ? 'foreign' : 'unowned'));
  const listRoots = (plannedPaths: typeof paths): string[] => plannedPaths.map(({ entry }) => entry.path);
  const roots = [...(newProject ? [newProject.root] : []), ...listRoots(paths)];
  const gitDirectory = newProject?.gitDirectory ? `, ${newProject.gitDirectory}` : '';
  return [
    newProject && `Its watches may read its checkout${gitDirectory}, its git worktrees and its \`heed exec\` logs.`,
    ...summarizeList('Its watches may also read these, except other projects inside them:', listRoots(unowned)),
    ...summarizeList(
      "Warning: its watches may read these paths of other projects, and a whole project's worktrees and logs:",
      listRoots(foreign),
    ),
    ...summarizeList(
      'Warning: each of these includes the whole home directory, with its keys and credentials:',
      roots.filter(isBroadRoot),
    ),
    ...summarizeList('Other projects still cannot read', skippedRoots),
    ...summarizeList(
      'Its watches may match text on the local ports',
      portAdditions.flatMap((addition) => addition.ports.map(String)),
    ),
    ...summarizeList(
      'Watches of every project may fetch from',
      hosts.filter((host) => !existingHosts.includes(host)),
    ),
    newProject && hasApprovedTemplates && 'Its agent may use the templates and hosts that you have already approved.',
    ...summarizeDrafts(content),
  ].flatMap((paragraph) => (typeof paragraph === 'string' ? { text: paragraph } : paragraph || []));
}
