import { formatPortTarget } from '../../contract/port-target.ts';
import { escapeLine, formatSection } from '../../core/text.ts';
import type { TemplateDraft } from '../templates/bundled/drafts.ts';
import { describeBroadRoots } from '../templates/card-warnings.ts';
import { listWidenings } from '../grants/index.ts';
import { describeLoopbackGrant } from '../grants/loopback.ts';
import { describeProcessGrant } from '../grants/process.ts';
import type { PortAddition } from './allowed-ports.ts';
import type { AllowedPathsPlan, PlannedPath } from './plan-allowed-paths.ts';

export interface BoundsCardContent extends AllowedPathsPlan {
  /** The project that `heed init` is about to register. */
  newProject: { root: string; gitDirectory: string | null } | undefined;
  portAdditions: PortAddition[];
  drafts: TemplateDraft[];
  existingHosts: string[];
  hosts: string[];
  credentialLines: string[];
}

function describePlannedPath({ entry: { path }, owner }: PlannedPath): string {
  if (!owner) return `${path} (new), except other projects inside it`;
  if (path === owner.project?.root)
    return `${path} (new). Warning: this is another project. Its checkout, worktrees and logs become readable`;
  return `${path} (new). Warning: this belongs to ${owner.project ? `the project ${owner.project.root}` : 'another project'}`;
}

function describeNewProject({ root, gitDirectory }: NonNullable<BoundsCardContent['newProject']>): string {
  return formatSection("This project's watches and proofs may read the following, and other projects' may not", [
    root,
    ...(gitDirectory ? [`${gitDirectory} (its git directory)`] : []),
    'its git worktrees, including those added later',
    'its `heed exec` logs',
  ]);
}

export const describeSkippedRoots = (skippedRoots: string[]): string =>
  formatSection(
    'These stay readable only by the project that they are in. To open one to another project, run `heed allow` in that other project',
    skippedRoots,
  );

function describeDrafts({ drafts, existingHosts, hosts, credentialLines }: BoundsCardContent): string[] {
  const width = Math.max(0, ...drafts.map((draft) => draft.name.length));
  const templates = drafts.map(({ name, version, parsedManifest, scriptChanged }) => {
    return `${name.padEnd(width)}  v${version}  ${parsedManifest.purpose}${scriptChanged ? ' (new script)' : ''}`;
  });
  const limits = drafts.map(({ name, parsedManifest: { template } }) => {
    return `${name.padEnd(width)}  ${template.max_per_agent} live watches for each agent, for at most ${template.max_lifetime}`;
  });
  const localGrants = drafts.flatMap(({ name, parsedManifest }) =>
    [...describeLoopbackGrant(parsedManifest), ...describeProcessGrant(parsedManifest)].map(
      (line) => `${name.padEnd(width)}  ${line}`,
    ),
  );
  const widenings = drafts.flatMap(({ name, previousManifest, parsedManifest }) =>
    previousManifest
      ? listWidenings(previousManifest, parsedManifest).map((line) => `${name.padEnd(width)}  ${line}`)
      : [],
  );
  const hostLines = hosts.map((host) => (existingHosts.includes(host) ? host : `${host} (new)`));
  const allowedDirectories = drafts.some(({ parsedManifest }) => parsedManifest.fs ?? parsedManifest.git)
    ? ["its project's checkout, git worktrees and `heed exec` logs", 'what a person has allowed for that project']
    : [];
  return [
    formatSection('Every agent of this Heed may set these watches without asking again', templates),
    formatSection(
      "A watch may read the one file, directory or repository that it names, within its agent's allowed directories",
      allowedDirectories,
    ),
    formatSection(
      'A watch of any project may fetch from the host of the URL that it names, among',
      drafts.length > 0 || hosts.length > existingHosts.length ? hostLines : [],
    ),
    formatSection('On this machine, a watch may ask', localGrants),
    formatSection('GitHub and GitLab watches read from their APIs', credentialLines),
    formatSection('Limits', limits),
    formatSection('Compared with the approved versions', widenings),
    drafts.some((draft) => draft.scriptChanged) ? 'Live watches move to the new scripts, and keep their state.' : '',
  ];
}

/** Formats one card for the directories, ports, hosts and bundled templates. `heed template show` prints a template's card. */
export function formatBoundsCard(content: BoundsCardContent): string {
  const { newProject, additions, skippedRoots } = content;
  const roots = additions.flatMap(({ paths }) => paths.map(({ entry }) => entry.path));
  return [
    newProject && describeNewProject(newProject),
    ...additions.map(({ label, paths }) =>
      formatSection(`Watches and proofs of ${escapeLine(label)} may also read`, paths.map(describePlannedPath)),
    ),
    ...content.portAdditions.map(({ label, ports }) =>
      formatSection(
        `Watches and proofs of ${escapeLine(label)} may test whether any text is in the response to a GET, whichever program listens, on`,
        ports.map(formatPortTarget),
      ),
    ),
    formatSection('Warnings', describeBroadRoots(newProject ? [newProject.root, ...roots] : roots)),
    describeSkippedRoots(skippedRoots),
    ...describeDrafts(content),
  ]
    .filter(Boolean)
    .join('\n\n');
}
