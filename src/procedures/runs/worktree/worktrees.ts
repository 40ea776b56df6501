import type { Observation } from '../../../contract/journal.ts';
import { IoError } from '../../../core/io-error.ts';
import { isInside, tryResolvePath } from '../../../core/paths.ts';
import { CallError } from '../../../host/call-error.ts';
import type { DirectoryPolicy } from '../../../host/directory-policy.ts';
import { isForbidden, isWithinLimits, type PathLimits } from '../../../host/path-grants.ts';
import { createRepository } from '../../../git/repository.ts';
import { resolveGrantedRepo } from '../../../host/repo-grants.ts';
import { detectRepoLayout } from '../../../git/layout.ts';
import { GitRunner } from '../../../git/runner.ts';
import type { Store } from '../../../store/store.ts';
import { findPathViolation, formatViolation, type DirectoryPolicies } from '../../../watches/index.ts';
import type { ChangedFile } from '../../change/changed-files.ts';
import type { Run } from '../run.ts';
import { CacheDirectory } from '../../../fs/cache-directory.ts';
import { ChangeReader } from './change-reader.ts';
import { hashRefStamps } from './git-stamps.ts';
import { readSnapshot, type SnapshotFields, type SnapshotSource, type WorktreeSnapshot } from './snapshot.ts';
import { SnapshotCache } from './snapshot-cache.ts';
import { scanTree, type TreeScan } from './tree-scan.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import { listFilesRecursively, listGitFiles, type OpenRepository } from './list-files.ts';

interface SharedResources {
  git: GitRunner;
  gitWithUserConfig: GitRunner;
  cacheDirectory: CacheDirectory;
  changeReader: ChangeReader;
}

/** Creates worktree readers, which share a git runner and their caches. */
export class Worktrees {
  readonly #store: Store;
  readonly #policies: DirectoryPolicies;
  readonly #forbiddenPaths: readonly string[];
  readonly #resources: SharedResources;

  constructor(store: Store, policies: DirectoryPolicies, forbiddenPaths: readonly string[], cachePath: string) {
    this.#store = store;
    this.#policies = policies;
    this.#forbiddenPaths = forbiddenPaths;
    this.#resources = {
      git: new GitRunner(),
      gitWithUserConfig: new GitRunner({ usesUserConfig: true }),
      cacheDirectory: new CacheDirectory(cachePath),
      changeReader: new ChangeReader(),
    };
  }

  async createReader(principalId: string): Promise<WorktreeReader> {
    const policy = await this.#store.read((db) => this.#policies.loadForPrincipal(db, principalId));
    return new WorktreeReader({ forbidden: this.#forbiddenPaths, policy }, this.#resources);
  }
}

/** Reads within one principal's allowed directories. Runs git, but no program that a repository configures. */
export class WorktreeReader {
  readonly #limits: PathLimits & { policy: DirectoryPolicy };
  readonly #resources: SharedResources;

  constructor(limits: PathLimits & { policy: DirectoryPolicy }, resources: SharedResources) {
    this.#limits = limits;
    this.#resources = resources;
  }

  /** Undefined if `path` is outside the allowed directories. */
  tryResolveAllowedPath(path: string): string | undefined {
    const resolved = tryResolvePath(path)?.path;
    return resolved && isWithinLimits(this.#limits, resolved, true) ? resolved : undefined;
  }

  isInOtherProject(path: string): boolean {
    return this.#limits.policy.classifyPath(tryResolvePath(path)?.path ?? path).kind === 'foreign';
  }

  /** Returns the worktree that contains `path`, if it is another worktree of the project of `directory`. */
  findOtherWorktree(path: string, directory: string): string | undefined {
    const { policy } = this.#limits;
    const [owner, ownOwner] = [policy.findOwner(this.resolveAllowedPath(path)), policy.findOwner(directory)];
    const isSameProject = owner !== undefined && owner.projectId === ownOwner?.projectId;
    // A project also owns its directory of command logs.
    return isSameProject && owner.root !== ownOwner.root && detectRepoLayout(owner.root) ? owner.root : undefined;
  }

  resolveAllowedPath(path: string): string {
    const allowedPath = this.tryResolveAllowedPath(path);
    if (allowedPath) return allowedPath;
    const resolved = tryResolvePath(path)?.path;
    const violation =
      resolved &&
      !isForbidden(resolved, this.#limits.forbidden) &&
      findPathViolation(this.#limits.policy, resolved, true);
    throw createVerificationError(violation ? formatViolation(violation) : `Heed cannot read ${path}.`);
  }

  async openRepository(directory: string): Promise<OpenRepository | undefined> {
    const path = this.resolveAllowedPath(directory);
    const grant = { path, bounds: [this.#findAllowedRoot(path)], confined: true };
    const layout = detectRepoLayout(path);
    if (!layout) return undefined;
    const observations: Observation[] = [];
    const rethrowReadError = (error: unknown): never => {
      throw error instanceof CallError || error instanceof IoError
        ? createVerificationError(`Heed cannot read ${directory}: ${error.message}.`)
        : error;
    };
    const gitDir = await Promise.resolve()
      .then(() =>
        resolveGrantedRepo(
          { ...this.#limits, observe: (observation) => observations.push(observation) },
          [grant],
          grant.path,
        ),
      )
      .catch(rethrowReadError);
    const { git, gitWithUserConfig } = this.#resources;
    const open = (runner: GitRunner) => createRepository(runner, { gitDir, directory: path }, rethrowReadError);
    return { ...open(git), withUserConfig: open(gitWithUserConfig), layout, observations };
  }

  readSnapshot(
    directory: string,
    run: Run | undefined,
    fields: SnapshotFields,
    cache = new SnapshotCache(),
  ): Promise<WorktreeSnapshot> {
    const { cacheDirectory, changeReader } = this.#resources;
    const source: SnapshotSource = {
      directory,
      cache,
      cacheDirectory,
      changeReader,
      openRepository: () => this.openRepository(directory),
      scanTree: (repository) => this.#scanTree(this.resolveAllowedPath(directory), repository),
      createExclusionFilter: (root) => this.#createExclusionFilter(root),
    };
    return readSnapshot(source, run, fields);
  }

  /** Lists the files of the working directory that differ from `commit`. */
  async listChangedFiles(directory: string, commit: string): Promise<ChangedFile[]> {
    const repository = await this.openRepository(directory);
    const isExcluded = this.#createExclusionFilter(directory);
    return repository ? this.#resources.changeReader.listWorktreeChanges(repository, commit, isExcluded) : [];
  }

  #createExclusionFilter(directory: string): (path: string) => boolean {
    const excludedPaths = this.#listExcludedPaths(directory);
    return (path) => isForbidden(path, excludedPaths);
  }

  #listExcludedPaths(directory: string): string[] {
    const { forbidden, policy } = this.#limits;
    const nestedForeignRoots = policy.bounds.projects
      .map((project) => project.root)
      .filter((root) => isInside(root, directory) && policy.classifyPath(root).kind === 'foreign');
    // The home may be inside a worktree, and closing a database file would release SQLite's locks on that file.
    return [...forbidden, ...nestedForeignRoots, policy.bounds.logsRoot].filter((root) => !isInside(directory, root));
  }

  #scanTree(directory: string, repository: OpenRepository | undefined): Promise<TreeScan> {
    return scanTree(directory, {
      nameBatches: repository
        ? listGitFiles(repository, this.#resources.cacheDirectory)
        : listFilesRecursively(directory),
      excludedPaths: this.#listExcludedPaths(directory),
      scanDirectory: async (path) => {
        const layout = this.tryResolveAllowedPath(path) ? detectRepoLayout(path) : undefined;
        if (!layout) return 'opaque';
        // Another worktree of this repository holds somebody else's work.
        if (layout.commonDir === repository?.layout.commonDir) return undefined;
        const refsDigest = await hashRefStamps(layout);
        return { refsDigest, scan: await this.#scanTree(path, await this.openRepository(path)) };
      },
    });
  }

  #findAllowedRoot(path: string): string {
    const access = this.#limits.policy.classifyPath(path);
    return access.kind === 'allowed' ? access.root : path;
  }
}
