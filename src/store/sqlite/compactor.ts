import type { DatabaseSync } from 'node:sqlite';
import { MINUTE, SECOND } from '../../core/duration.ts';
import type { Log } from '../../core/log.ts';
import { queryValue } from '../../core/sqlite.ts';
import { COMPACTION_SETTING } from '../compaction.ts';

const VACUUM_RETRY_MS = 10 * MINUTE;
const CHECKPOINT_RETRY_MS = SECOND;

/**
 * Removes erased text from a SQLite file and its WAL. `secure_delete` would do that only if it were on for every
 * write, since earlier updates and page splits leave copies of a row behind. `VACUUM` costs the other writes nothing.
 */
export class SqliteCompactor {
  readonly #connection: DatabaseSync;
  readonly #log: Log | undefined;
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(connection: DatabaseSync, log: Log | undefined) {
    this.#connection = connection;
    this.#log = log;
  }

  /** Synchronous, so that erased text is removed before the erasing write resolves. Never throws. */
  compactIfPending(): void {
    this.#runWithRetry(() => {
      if (!this.#connection.prepare('select 1 from settings where name = ?').get(COMPACTION_SETTING)) return;
      this.#vacuum();
      this.#finishCompaction();
    });
  }

  #vacuum(): void {
    try {
      // VACUUM builds a copy of the whole store, which `temp_store = MEMORY` would hold in memory.
      this.#withPragma('temp_store', 'FILE', () => this.#connection.exec('vacuum'));
    } catch (error) {
      // On a full disk, the partial copy in the WAL has taken all the space that was left.
      this.#truncateWal();
      throw error;
    }
  }

  #finishCompaction(): void {
    if (this.#truncateWal()) this.#connection.prepare('delete from settings where name = ?').run(COMPACTION_SETTING);
    else this.#scheduleRetry(CHECKPOINT_RETRY_MS, () => this.#finishCompaction());
  }

  /** Returns false while another connection's read, such as a backup, keeps the old pages in use. */
  #truncateWal(): boolean {
    const isBlocked = this.#withPragma('busy_timeout', '0', () =>
      queryValue(this.#connection, 'pragma wal_checkpoint(truncate)'),
    );
    return !isBlocked;
  }

  #runWithRetry(step: () => void): void {
    clearTimeout(this.#retryTimer);
    if (!this.#connection.isOpen) return;
    if (this.#connection.isTransaction) return this.#scheduleRetry(CHECKPOINT_RETRY_MS, step);
    try {
      step();
    } catch (err) {
      this.#log?.error(
        { err },
        `erased text is still in ${this.#connection.location()}, because compaction failed; retrying`,
      );
      this.#scheduleRetry(VACUUM_RETRY_MS, step);
    }
  }

  #scheduleRetry(delayMs: number, step: () => void): void {
    this.#retryTimer = setTimeout(() => this.#runWithRetry(step), delayMs).unref();
  }

  #withPragma<Result>(name: string, value: string, work: () => Result): Result {
    const previousValue = String(queryValue(this.#connection, `pragma ${name}`));
    this.#connection.exec(`pragma ${name} = ${value}`);
    try {
      return work();
    } finally {
      this.#connection.exec(`pragma ${name} = ${previousValue}`);
    }
  }
}
