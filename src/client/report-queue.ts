// A report is a request whose reply the sender does not need. It is a file in the home until the daemon has applied it,
// so no outage delays the sender or loses the request. A report that stays in the queue is also the sign of an outage.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Call, Request } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { sha256 } from '../core/digest.ts';
import { DAY } from '../core/duration.ts';
import { getErrorCode, skipIfFileMissing } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { replaceFile } from '../core/write-file.ts';
import type { Home } from './home.ts';
import { isOutage } from './outage.ts';

type ReportOperation =
  'session.open' | 'session.stop' | 'session.claim' | 'session.close' | 'inbox.ack' | 'capture.observe';

export type ReportRequest = { [Name in ReportOperation]: { name: Name; body: Request<Name> } }[ReportOperation];

export interface Report {
  session?: string | undefined;
  token?: string | undefined;
  /** Undefined in a probe, which only tests whether the daemon reads the queue. */
  request?: ReportRequest | undefined;
  occurredAt: number;
}

export interface QueueEntry {
  /** Sorts in the order in which the reports were added. */
  id: string;
  addedAt: number;
  sessionKey: string;
  /** The daemon has responded since the report was added, so only its store can be slow. */
  isReceived: boolean;
}

export type CallFactory = (token: string | undefined, session: string | undefined) => Call | Promise<Call>;

const FILE_NAME_PATTERN = /^((\d+)\.\d+\.(\w+))\.(new|received)$/;

/** A report's file is looked for in this order, so that a concurrent `markReceived` cannot hide it. */
const RECEIVED_STATES = [false, true];

/** Bounds the queue of a daemon that never runs again. A turn adds about three reports. */
const MAX_LENGTH = 3000;
/** Trimming lists the directory, so only this fraction of additions do it. Hooks share no counter. */
const TRIM_PROBABILITY = 0.02;

/** The part of a file name that identifies the report's session. */
export const getSessionKey = (session = ''): string => sha256(session).slice(0, 16);

const isTurnStart = ({ request }: Report): boolean => request?.name === 'session.open' && request.body.working === true;

export async function sendReport(createCall: CallFactory, { request, token, session, occurredAt }: Report) {
  if (!request) return;
  const call = await createCall(token, session);
  const isTimed = request.name === 'session.open' || request.name === 'session.stop';
  const elapsed_ms = Math.min(Math.max(Math.round(Date.now() - occurredAt), 0), DAY);
  await call(request.name, isTimed ? { ...request.body, elapsed_ms } : request.body);
}

export class ReportQueue {
  /** Relative to the home. Each daemon has its own queue, so that a token goes only to the daemon that issued it. */
  readonly directoryName: string;
  readonly directory: string;

  constructor(home: Home, remoteUrl?: string) {
    this.directoryName = remoteUrl ? `reports-${sha256(remoteUrl).slice(0, 16)}` : 'reports';
    this.directory = home.getPath(this.directoryName);
  }

  createDirectory(): void {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
  }

  /** Returns the id of the new entry. A queue that exceeds `MAX_LENGTH` soon drops its oldest. */
  add(report: Report): string {
    const id = [Date.now(), String(process.hrtime.bigint()).padStart(20, '0'), getSessionKey(report.session)].join('.');
    this.createDirectory();
    replaceFile(this.#getPath({ id, isReceived: false }), JSON.stringify(report), { mode: 0o600 });
    if (Math.random() < TRIM_PROBABILITY) for (const entry of this.list().slice(0, -MAX_LENGTH)) this.#delete(entry);
    return id;
  }

  has(id: string): boolean {
    return RECEIVED_STATES.some((isReceived) => existsSync(this.#getPath({ id, isReceived })));
  }

  /** Oldest first. */
  list(): QueueEntry[] {
    return (skipIfFileMissing(() => readdirSync(this.directory)) ?? []).toSorted().flatMap((fileName) => {
      const [, id, addedAt, sessionKey = '', state] = FILE_NAME_PATTERN.exec(fileName) ?? [];
      return id ? { id, addedAt: Number(addedAt), sessionKey, isReceived: state === 'received' } : [];
    });
  }

  /** Returns undefined if the report has been applied, or is damaged, as by a power failure. */
  read({ id }: QueueEntry): Report | undefined {
    for (const isReceived of RECEIVED_STATES) {
      try {
        const report: unknown = JSON.parse(readFileSync(this.#getPath({ id, isReceived }), 'utf8'));
        if (isRecord(report)) return report as unknown as Report;
      } catch (error) {
        // A lack of file descriptors is temporary, and must not discard the report.
        if (['EMFILE', 'ENFILE'].includes(getErrorCode(error) ?? '')) throw error;
      }
    }
    return undefined;
  }

  markReceived(): void {
    for (const entry of this.list().filter(({ isReceived }) => !isReceived))
      skipIfFileMissing(() => renameSync(this.#getPath(entry), this.#getPath({ ...entry, isReceived: true })));
  }

  /** Sends and deletes reports in order until none remains. An outage rejects, and leaves the rest in the queue. */
  async drain(createCall: CallFactory, onApplied?: (report: Report) => void): Promise<void> {
    for (let entries = this.list(); entries.length > 0; entries = this.list()) {
      const reports = entries.map((entry) => this.read(entry));
      for (const [index, entry] of entries.entries()) {
        const report = reports[index];
        // A session whose next turn has begun must not appear idle in between.
        const isSuperseded =
          report?.request?.name === 'session.stop' &&
          reports.slice(index).some((later) => later && later.session === report.session && isTurnStart(later));
        if (report && !isSuperseded) {
          await sendReport(createCall, report).catch((error: unknown) => {
            // A report that the daemon refuses, as for a revoked token, must not block the others.
            if (!(error instanceof Refusal) || isOutage(error)) throw error;
          });
          onApplied?.(report);
        }
        this.#delete(entry);
      }
    }
  }

  #delete({ id }: QueueEntry): void {
    for (const isReceived of RECEIVED_STATES) rmSync(this.#getPath({ id, isReceived }), { force: true });
  }

  #getPath({ id, isReceived }: Pick<QueueEntry, 'id' | 'isReceived'>): string {
    return join(this.directory, `${id}.${isReceived ? 'received' : 'new'}`);
  }
}
