import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  UNKNOWN_PROJECT_ID,
  type AllowedPath,
  type DirectoryBounds,
  type Project,
} from '../contract/directory-bounds.ts';
import { skipIfFileMissing } from '../core/errors.ts';
import { isInside, tryResolvePath } from '../core/paths.ts';
import { quoteShellArgument } from '../core/text.ts';
import { readWorktreeLink } from '../git/worktree-links.ts';

/** `realpath` does not resolve this firmlink, which gives every user directory on macOS a second name. */
const MACOS_DATA_VOLUME = /^\/System\/Volumes\/Data(?=\/)/;
const TOP_LEVEL_LOG_NAME = /(?:^|\.)(run_[0-9a-f]{12})\.log$/;

export interface PathOwner {
  projectId: string;
  /** Undefined for the logs of a project that was removed or is not recorded. */
  project: Project | undefined;
  /** The checkout, worktree, git directory or log path that contains the path. */
  root: string;
}

export type PathAccess =
  /** `root` is the allowed directory that contains the path. */
  | { kind: 'allowed'; root: string }
  /** In another project, its worktrees or its logs. No grant can access it. */
  | { kind: 'foreign'; owner: PathOwner }
  /** In no project and no allowed directory. Only a custom template's own roots can cover it. */
  | { kind: 'outside' };

/** Includes the birth time because inode numbers are reused. Omits the device number, which a reboot can change. */
export function readDirectoryIdentity(directory: string): string | null {
  const stats = skipIfFileMissing(() => statSync(directory, { bigint: true, throwIfNoEntry: false }));
  return stats ? `${stats.ino}:${stats.birthtimeNs}` : null;
}

export const getCommandIdOfLog = (fileName: string): string | undefined => TOP_LEVEL_LOG_NAME.exec(fileName)?.[1];

function findNearestDirectory(path: string): string {
  return tryResolvePath(path)?.exists && statSync(path).isDirectory() ? path : findNearestDirectory(dirname(path));
}

/** For a path in another project it names the project's root, so that it reveals nothing about the contents. */
export function formatAllowCommand(path: string, access: PathAccess): string {
  const target = access.kind === 'foreign' ? (access.owner.project ?? access.owner).root : findNearestDirectory(path);
  return `heed allow ${quoteShellArgument(target)}`;
}

/** Classifies resolved paths for one principal. Worktree links are read on every call, so later worktrees count. */
export class DirectoryPolicy {
  readonly bounds: DirectoryBounds;
  readonly #projectsByDirectory = new Map<string, Project>();
  readonly #otherProjectsByIdentity = new Map<string | null, Project>();

  constructor(bounds: DirectoryBounds) {
    this.bounds = bounds;
    for (const project of bounds.projects)
      this.#projectsByDirectory.set(project.gitDirectory ?? join(project.root, '.git'), project);
    for (const project of bounds.projects) this.#projectsByDirectory.set(project.root, project);
    for (const project of bounds.projects) {
      // Without a birth time, a reused inode number would isolate an unrelated directory.
      const isIdentifiable = project.rootIdentity !== null && !project.rootIdentity.endsWith(':0');
      if (isIdentifiable && !bounds.vaultIds.includes(project.vaultId))
        this.#otherProjectsByIdentity.set(project.rootIdentity, project);
    }
  }

  /** Whether the checkout that accounts for `path` is missing, as between a move and `project.move`. */
  isCheckoutMissing(path: string, confined: boolean | undefined): boolean {
    const { projects, vaultIds } = this.bounds;
    const project = this.findOwner(path)?.project;
    if (project) return vaultIds.includes(project.vaultId) && !existsSync(project.root);
    // A worktree that has moved along with its checkout leaves no link behind.
    const ownProjects = projects.filter(({ vaultId }) => vaultIds.includes(vaultId));
    const mayBeWorktree = confined === true && this.classifyPath(path).kind === 'outside';
    return mayBeWorktree && ownProjects.length > 0 && ownProjects.every(({ root }) => !existsSync(root));
  }

  classifyPath(path: string): PathAccess {
    const owner = this.findOwner(path.replace(MACOS_DATA_VOLUME, ''));
    if (owner?.project && this.#canReadProject(owner.project)) return { kind: 'allowed', root: owner.root };
    // Inside another project, only a path that was allowed as a part of that project counts.
    const allowed = this.bounds.allowedPaths.find(
      (entry) => isInside(path, entry.path) && (owner ? isEntryForOwner(entry, owner) : entry.projectId === null),
    );
    if (allowed) return { kind: 'allowed', root: allowed.path };
    return owner ? { kind: 'foreign', owner } : { kind: 'outside' };
  }

  /** The innermost project that contains `path`, so that a project nested in another is isolated from it. */
  findOwner(path: string): PathOwner | undefined {
    const logOwner = this.#findLogOwner(path);
    if (logOwner) return logOwner;
    for (let directory = path; ; directory = dirname(directory)) {
      const project =
        this.#projectsByDirectory.get(directory) ??
        this.#findWorktreeProject(directory) ??
        this.#findMovedProject(directory);
      if (project) {
        const root = directory === join(project.root, '.git') ? project.root : directory;
        return { projectId: project.id, project, root };
      }
      if (directory === dirname(directory)) return undefined;
    }
  }

  /** A one-way link, as a moved or copied worktree has, grants nothing but still isolates the directory. */
  #findWorktreeProject(directory: string): Project | undefined {
    const link = readWorktreeLink(directory);
    const project = link && this.#projectsByDirectory.get(link.commonDirectory);
    return project && (link.isMutual || !this.#canReadProject(project)) ? project : undefined;
  }

  #findMovedProject(directory: string): Project | undefined {
    if (this.#otherProjectsByIdentity.size === 0) return undefined;
    return this.#otherProjectsByIdentity.get(readDirectoryIdentity(directory));
  }

  #findLogOwner(path: string): PathOwner | undefined {
    const { logsRoot, logOwners, projects } = this.bounds;
    if (!logsRoot || !path.startsWith(`${logsRoot}/`)) return undefined;
    const [name = ''] = path.slice(logsRoot.length + 1).split('/', 1);
    const commandId = getCommandIdOfLog(name);
    if (!commandId && !name.startsWith('project_')) return undefined;
    const projectId = commandId ? (logOwners[commandId] ?? UNKNOWN_PROJECT_ID) : name;
    return { projectId, project: projects.find(({ id }) => id === projectId), root: join(logsRoot, name) };
  }

  #canReadProject(project: Project): boolean {
    const { vaultIds, allowedPaths } = this.bounds;
    return (
      vaultIds.includes(project.vaultId) ||
      allowedPaths.some(
        (entry) => entry.path === project.root && isEntryForOwner(entry, { projectId: project.id, project }),
      )
    );
  }
}

function isEntryForOwner(entry: AllowedPath, { projectId, project }: Omit<PathOwner, 'root'>): boolean {
  return (
    entry.projectId === projectId &&
    (!project || (entry.rootIdentity !== null && entry.rootIdentity === readDirectoryIdentity(project.root)))
  );
}
