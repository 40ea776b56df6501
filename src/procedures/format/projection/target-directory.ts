import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { readBoundedFile } from '../../../core/files.ts';
import { isInside, tryResolvePath } from '../../../core/paths.ts';
import { parseChecksumMarker } from './checksum-marker.ts';
import type { FilePlan } from './plan.ts';
import { isCompanionFileName } from './targets.ts';

interface Listing {
  names: string[];
  hasSymlink: boolean;
}

const EMPTY_LISTING: Listing = { names: [], hasSymlink: false };

function readListing(path: string): Listing {
  const entries = skipIfFileMissing(() => readdirSync(path, { withFileTypes: true })) ?? [];
  return { names: entries.map(({ name }) => name), hasSymlink: entries.some((entry) => entry.isSymbolicLink()) };
}

/** A directory of a project in which Heed generates files. It and its subdirectories are listed once, for one plan. */
export class TargetDirectory {
  readonly #root: string;
  readonly #path: string;
  readonly #resolvedPath: string | undefined;
  readonly #listing: Listing;
  readonly #subdirectoryListings = new Map<string, Listing>();

  constructor(root: string, directory: string) {
    this.#root = root;
    this.#path = join(root, directory);
    this.#resolvedPath = tryResolvePath(this.#path)?.path;
    this.#listing = this.#resolvedPath ? readListing(this.#resolvedPath) : EMPTY_LISTING;
  }

  /**
   * Plans `file`, which is in this directory or in a direct subdirectory. Follows symlinks, as `.claude/skills` often is
   * one, but never outside the project.
   */
  planFile(file: string, createPlan: (resolvedPath: string) => FilePlan): FilePlan {
    const path = this.#resolveFile(file);
    if (path && isInside(path, this.#root) && !isInside(path, `${this.#root}/.git`)) return createPlan(path);
    return { path: join(this.#path, file), state: 'foreign', reason: 'A symlink points outside the project' };
  }

  /** Lists the generated files that are not in `excludedFiles`, each with its procedure id. */
  listGeneratedFiles(
    getFileName: (name: string) => string,
    excludedFiles: Map<string, unknown> = new Map(),
  ): [file: string, flowId: string][] {
    const files = new Set<string>();
    for (const entry of this.#listing.names) {
      const file = getFileName(entry.replace(/\.mdc$/, ''));
      files.add(file);
      if (dirname(file) !== entry) continue;
      for (const name of this.#listSubdirectory(entry).names)
        if (isCompanionFileName(name)) files.add(`${entry}/${name}`);
    }
    return [...files.difference(excludedFiles)].flatMap((file): [string, string][] => {
      const path = join(this.#path, file);
      const isFile = skipIfFileMissing(() => statSync(path))?.isFile();
      const flowId = isFile && parseChecksumMarker(readBoundedFile(path).toString())?.procedureId;
      return flowId ? [[file, flowId]] : [];
    });
  }

  #listSubdirectory(name: string): Listing {
    if (this.#listing.names.length === 0) return EMPTY_LISTING;
    return this.#subdirectoryListings.getOrInsertComputed(name, () => readListing(`${this.#resolvedPath}/${name}`));
  }

  /** Any symlink in a listing may be on the path, because the file system may ignore the case of names. */
  #resolveFile(file: string): string | undefined {
    if (!this.#resolvedPath) return undefined;
    const path = `${this.#resolvedPath}/${file}`;
    const mayHaveSymlink =
      this.#listing.hasSymlink || (file.includes('/') && this.#listSubdirectory(dirname(file)).hasSymlink);
    return mayHaveSymlink ? tryResolvePath(path)?.path : path;
  }
}
