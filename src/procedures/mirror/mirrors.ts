import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import gt from 'semver/functions/gt.js';
import { loadProjects } from '../../access/projects.ts';
import { findVault } from '../../access/vaults.ts';
import type { Reply } from '../../contract/operations/index.ts';
import type { Bundle } from '../../contract/procedure.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { readTextFile } from '../../core/files.ts';
import { isInside, tryResolvePath } from '../../core/paths.ts';
import { DebouncedWatcher } from '../../fs/debounced-watcher.ts';
import { DirectoryWatcher } from '../../fs/directory-watcher.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { serializeBundleContent } from '../format/bundle.ts';
import {
  findProcedureRow,
  SHARED_OWNER_ID,
  findProcedureVersion,
  type ProcedureVersion,
  type ProcedureRow,
  type ProcedureKey,
} from '../catalog/queries.ts';
import { applyFilePlan, planFile, type FilePlan } from '../format/projection/plan.ts';
import { parseChecksumMarker } from '../format/projection/checksum-marker.ts';
import type { ProcedureChangeListener, Proposals } from '../catalog/proposals.ts';
import type { ProposedChange } from '../catalog/proposed-changes.ts';
import { eraseMirrorFiles } from './erase-mirrors.ts';
import { proposeMirrorEdit } from './mirror-edit.ts';
import { renderMirror, parseMirror } from './mirror-text.ts';

/** Saving in an editor emits several file events. */
const DEBOUNCE_MS = 50;

type MirrorReport = Reply<'procedure.mirrors'>['mirrors'][number];

interface MirrorLocation {
  path: string;
  /** The vault's root or the owner's personal directory, which contains `path`. */
  watchRoot: string;
}

const listDeletedPersonalKeys = (db: Reader): Promise<ProcedureKey[]> =>
  db
    .selectFrom('procedures')
    .select(['vault_id', 'flow_id', 'owner_id'])
    .where('deleted', '=', 1)
    .where('owner_id', '!=', SHARED_OWNER_ID)
    .execute();

/** Synchronizes each Markdown mirror with its procedure, and submits manual edits as proposals. */
export class Mirrors implements ProcedureChangeListener, AsyncDisposable {
  readonly #runtime: Runtime;
  readonly #proposals: Proposals;
  readonly #personalDirectory: string;
  readonly #directoryWatcher: DirectoryWatcher;
  readonly #unwatchByPath = new Map<string, () => void>();
  #queue: Promise<unknown> = Promise.resolve();
  #isStopped = false;

  constructor(runtime: Runtime, proposals: Proposals, personalDirectory: string) {
    this.#runtime = runtime;
    this.#proposals = proposals;
    this.#personalDirectory = personalDirectory;
    this.#directoryWatcher = new DirectoryWatcher((err) =>
      runtime.log.warn({ err }, 'a mirror cannot be watched, so it is polled'),
    );
  }

  start(): void {
    const runtime = this.#runtime;
    runtime.store.on('mirrorOutdated', (vault_id, flow_id, owner_id, mirror_path) =>
      this.#enqueueTask(async () => {
        const procedureKey = { vault_id, flow_id, owner_id };
        const previousLocation = await runtime.store.read(async (db) =>
          (await findProcedureRow(db, procedureKey))?.mirror_path === mirror_path
            ? undefined
            : this.#resolveLocation(db, { ...procedureKey, mirror_path }),
        );
        if (previousLocation) this.#removeUneditedMirror(previousLocation.path);
        if (owner_id !== SHARED_OWNER_ID) this.#erasePersonalMirrors(await runtime.store.read(listDeletedPersonalKeys));
        await this.#reconcileMirror(procedureKey, { shouldRecreate: true });
      }),
    );
    runtime.store.on('projectMoved', () => this.#enqueueFullReconciliation());
    this.#enqueueFullReconciliation();
  }

  async handleDeletions(tx: Tx): Promise<void> {
    const deletedKeys = await listDeletedPersonalKeys(tx);
    tx.afterCommit(() => this.#tryWrite(() => this.#erasePersonalMirrors(deletedKeys)));
  }

  async handleChange(tx: Tx, change: ProposedChange, previousRow: ProcedureRow | undefined): Promise<void> {
    const procedureRow = await findProcedureRow(tx, change);
    if (!procedureRow || !(procedureRow.mirror_path ?? previousRow?.mirror_path)) return;
    const previousLocation =
      previousRow?.mirror_path === procedureRow.mirror_path
        ? undefined
        : previousRow && (await this.#resolveLocation(tx, previousRow));
    const latest = await findProcedureVersion(tx, procedureRow);
    const previous = previousRow && (await findProcedureVersion(tx, procedureRow, previousRow.version));
    const location = await this.#resolveLocation(tx, procedureRow);
    tx.signalPeers(
      'mirrorOutdated',
      procedureRow.vault_id,
      procedureRow.flow_id,
      procedureRow.owner_id,
      previousRow?.mirror_path ?? null,
    );
    // Bypass the task queue, because the approver may read the mirror immediately.
    tx.afterCommit(() => {
      this.#tryWrite(() => previousLocation && this.#removeUneditedMirror(previousLocation.path));
      this.#tryWrite(
        () => location && latest && this.#refreshMirror(location, latest, { shouldRecreate: true, previous }),
      );
    });
  }

  #enqueueFullReconciliation(): void {
    this.#enqueueTask(async () => this.#erasePersonalMirrors(await this.#runtime.store.read(listDeletedPersonalKeys)));
    this.#enqueueTask(async () => {
      const procedureRows = await this.#runtime.store.read((db) =>
        db.selectFrom('procedures').selectAll().where('mirror_path', 'is not', null).execute(),
      );
      for (const procedureRow of procedureRows)
        await this.#reconcileMirror(procedureRow, { shouldRecreate: false }).then(() => yieldToEventLoop());
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isStopped = true;
    for (const unwatch of this.#unwatchByPath.values()) unwatch();
    await this.#queue;
  }

  async reconcileMirrors(procedureRows: ProcedureRow[]): Promise<MirrorReport[]> {
    const reports: MirrorReport[] = [];
    for (const procedureRow of procedureRows)
      reports.push(...(await this.#reconcileMirror(procedureRow, { shouldRecreate: true })));
    return reports;
  }

  #enqueueTask(task: () => Promise<unknown>): void {
    this.#queue = this.#queue
      .then(task)
      .catch((err: unknown) => this.#runtime.log.warn({ err }, 'a mirror could not be read'));
  }

  #tryWrite(task: () => unknown): void {
    try {
      task();
    } catch (err) {
      this.#runtime.log.warn({ err }, 'a mirror could not be written');
    }
  }

  /** Undefined if the vault has no local directory, or if the path has a symlink or is in a nested project. */
  async #resolveLocation(
    db: Reader,
    { vault_id, owner_id, mirror_path }: ProcedureKey & Pick<ProcedureRow, 'mirror_path'>,
  ): Promise<MirrorLocation | undefined> {
    const isShared = owner_id === SHARED_OWNER_ID;
    const watchRoot = isShared
      ? (await findVault(db, vault_id))?.root
      : this.#getPersonalDirectory({ owner_id, vault_id });
    if (!watchRoot || !mirror_path || (isShared && !existsSync(watchRoot))) return undefined;
    const path = join(watchRoot, mirror_path);
    const nestedProjects = isShared
      ? (await loadProjects(db)).filter(({ root }) => root !== watchRoot && isInside(root, watchRoot))
      : [];
    if (nestedProjects.some(({ root }) => isInside(path, root))) return undefined;
    return tryResolvePath(path)?.path === path ? { path, watchRoot } : undefined;
  }

  /** Stops watching `path` even if the file is kept. */
  #removeUneditedMirror(path: string): void {
    this.#unwatchByPath.get(path)?.();
    applyFilePlan(planFile(path, undefined));
  }

  /** Also deletes edited mirrors and editor backups, so that no text of a deleted personal procedure remains. */
  #erasePersonalMirrors(deletedKeys: ProcedureKey[]): void {
    const keysByDirectory = Map.groupBy(deletedKeys, (key) => this.#getPersonalDirectory(key));
    for (const [directory, keys] of keysByDirectory)
      eraseMirrorFiles(
        directory,
        keys.map(({ flow_id }) => flow_id),
      );
  }

  #getPersonalDirectory({ owner_id, vault_id }: Pick<ProcedureKey, 'owner_id' | 'vault_id'>): string {
    return join(this.#personalDirectory, owner_id, vault_id);
  }

  /**
   * Writes the mirror unless that would overwrite a manual edit, and watches it. Without `shouldRecreate`, a missing
   * file or one of a newer version is also left unchanged. Returns the plan, with the file's prior state.
   */
  #refreshMirror(
    { path, watchRoot }: MirrorLocation,
    { procedureRow, bundle }: ProcedureVersion,
    { shouldRecreate, previous }: { shouldRecreate: boolean; previous?: ProcedureVersion | undefined },
  ): FilePlan {
    let plan = planFile(path, renderMirror(bundle));
    if (plan.state === 'edited' && this.#hasNoOwnEdit(path, bundle, previous?.bundle))
      plan = planFile(path, renderMirror(bundle), true);
    // `git pull` can deliver a newer mirror before its bundle is approved locally.
    const isNewerVersion =
      plan.state === 'stale' &&
      !shouldRecreate &&
      gt(parseChecksumMarker(readTextFile(path))?.version ?? '0.0.0', procedureRow.version);
    if (!isNewerVersion && (shouldRecreate || plan.state !== 'missing')) applyFilePlan(plan);
    this.#watchMirror(path, watchRoot, procedureRow);
    return plan;
  }

  /** Whether the mirror at `path` is of another version, and has the content of `bundle` or, as after a formatter, of `previous`. */
  #hasNoOwnEdit(path: string, bundle: Bundle, previous: Bundle | undefined): boolean {
    try {
      const text = readTextFile(path);
      const content = serializeBundleContent(parseMirror(text, bundle.flow, 0));
      return (
        parseChecksumMarker(text)?.version !== bundle.flow.version &&
        [bundle, previous ?? bundle].some((approvedBundle) => serializeBundleContent(approvedBundle) === content)
      );
    } catch {
      return false;
    }
  }

  #watchMirror(path: string, watchRoot: string, procedureKey: ProcedureKey): void {
    if (this.#isStopped || this.#unwatchByPath.has(path)) return;
    const watcher = new DebouncedWatcher(this.#directoryWatcher, DEBOUNCE_MS, () =>
      this.#enqueueTask(() => this.#reconcileMirror(procedureKey, { shouldRecreate: false })),
    );
    watcher.watchPath(path, watchRoot, false);
    this.#unwatchByPath.set(path, () => {
      watcher[Symbol.dispose]();
      this.#unwatchByPath.delete(path);
    });
  }

  /** Refreshes the mirror and proposes its manual edit, if any. Returns one report, or none if there is no mirror. */
  async #reconcileMirror(
    procedureKey: ProcedureKey,
    { shouldRecreate }: { shouldRecreate: boolean },
  ): Promise<MirrorReport[]> {
    if (this.#isStopped) return [];
    const { store, clock } = this.#runtime;
    const { latest, location } = await store.read(async (db) => {
      const procedureRow = await findProcedureRow(db, procedureKey);
      return {
        latest: procedureRow && (await findProcedureVersion(db, procedureRow)),
        location: procedureRow && (await this.#resolveLocation(db, procedureRow)),
      };
    });
    if (!latest?.procedureRow.mirror_path) return [];
    const report = { flow_id: procedureKey.flow_id, path: location?.path ?? latest.procedureRow.mirror_path };
    if (!location)
      return [
        {
          ...report,
          problem: 'The vault has no local directory, or the path has a symlink or is inside another project.',
        },
      ];
    try {
      const { state, reason = 'The path contains a file that Heed did not generate' } = this.#refreshMirror(
        location,
        latest,
        { shouldRecreate },
      );
      if (state === 'foreign') return [{ ...report, problem: `${reason}.` }];
      const text = state === 'edited' ? readTextFile(location.path) : undefined;
      return [
        {
          ...report,
          ...(await store.write((tx) => proposeMirrorEdit(tx, this.#proposals, latest, text, clock.now()))),
        },
      ];
    } catch (error) {
      return [{ ...report, problem: getErrorMessage(error) }];
    }
  }
}
