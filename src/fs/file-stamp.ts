// A stamp is the part of a file's stats that changes with every write. No program can restore a ctime.
import { lstatSync, type Stats } from 'node:fs';
import { SECOND } from '../core/duration.ts';
import { skipIfFileMissing } from '../core/errors.ts';

/** A file modified twice within this interval could keep the same timestamp. */
const RACY_WINDOW_MS = 50;
/** The same, for a file system that stores whole seconds. FAT stores even ones. */
const COARSE_RACY_WINDOW_MS = 2 * SECOND + RACY_WINDOW_MS;
const STAT_OPTIONS = { throwIfNoEntry: false } as const;

export const lstatIfExists = (path: string | Buffer): Stats | undefined =>
  skipIfFileMissing(() => lstatSync(path, STAT_OPTIONS));

/** `join` builds one string. A template would retain its parts, which take four times the memory in a cache. */
export const formatStamp = ({ ino, size, ctimeMs, mtimeMs }: Stats): string => [ino, size, ctimeMs, mtimeMs].join(' ');

/** Whether a write after `readAt` could leave the file's ctime unchanged. Such a stamp must not be cached. */
export const isRacy = (ctimeMs: number, readAt: number): boolean =>
  readAt - ctimeMs <= (ctimeMs % SECOND === 0 ? COARSE_RACY_WINDOW_MS : RACY_WINDOW_MS);
