import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { needsAcceptance, type Patch } from '../../../contract/patch.ts';
import type { RunBase } from '../../../contract/run.ts';
import { toJson } from '../../../core/json.ts';
import { mapInSlices } from '../../../core/time-slice.ts';
import { hashFileAsBlob } from '../../../git/blobs.ts';
import { listCommittedChanges, listWorktreeChanges, type ChangedFile } from '../../change/changed-files.ts';
import { readPatch, type TestRules } from '../../change/patch.ts';
import { FileHashCache } from './file-hash-cache.ts';
import { listUntrackedFiles, type OpenRepository } from './list-files.ts';

const MAX_CACHED_FILES = 250_000;

/** A worktree's difference from its base commit. */
export interface Change {
  /** Includes the files that are not committed. */
  working: Patch;
  committed: Patch;
}

/** Reads changes, and repeats a comparison only when one of its files is different. */
export class ChangeReader {
  readonly #blobIds = {
    sha1: new FileHashCache((path) => hashFileAsBlob('sha1', path)),
    sha256: new FileHashCache((path) => hashFileAsBlob('sha256', path)),
  };
  readonly #patches = new LRUCache<string, Patch>({
    maxSize: MAX_CACHED_FILES,
    sizeCalculation: ({ files, flags }) => 1 + files.length + 20 * flags.length,
  });

  listWorktreeChanges(repository: OpenRepository, base: string, isExcluded: (path: string) => boolean) {
    return listWorktreeChanges(repository, base, {
      listUntracked: () => listUntrackedFiles(repository),
      isExcluded,
      hashFile: (format, path, stats) => this.#blobIds[format].hashFile(path, stats),
    });
  }

  /** Without `isExcluded`, the working directory holds another branch, and is not read. */
  async readChange(
    repository: OpenRepository,
    { base: { commit: base, trustedCommit }, head, rules }: { base: RunBase; head: string; rules: TestRules },
    isExcluded: ((path: string) => boolean) | undefined,
  ): Promise<Change> {
    const readCachedPatch = async (files: ChangedFile[], from = base): Promise<Patch> => {
      const keyHash = createHash('sha256').update(toJson([from, rules]));
      await mapInSlices(files, ({ path, after }) => keyHash.update(toJson([path, after?.mode, after?.id])));
      const key = keyHash.digest('hex');
      const patch = this.#patches.get(key) ?? (await readPatch(repository, from, files, rules));
      this.#patches.set(key, patch);
      return patch;
    };
    const [committedFiles, workingFiles] = await Promise.all([
      listCommittedChanges(repository, base, head),
      isExcluded && this.listWorktreeChanges(repository, base, isExcluded),
    ]);
    const inheritedPatch =
      trustedCommit &&
      (await readCachedPatch(await listCommittedChanges(repository, trustedCommit, base), trustedCommit));
    const inheritedFlags = inheritedPatch ? inheritedPatch.flags.filter(needsAcceptance) : [];
    const addInheritedFlags = (patch: Patch): Patch => ({ ...patch, flags: [...patch.flags, ...inheritedFlags] });
    const committed = addInheritedFlags(await readCachedPatch(committedFiles));
    return { committed, working: workingFiles ? addInheritedFlags(await readCachedPatch(workingFiles)) : committed };
  }
}
