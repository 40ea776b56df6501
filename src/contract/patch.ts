import { formatCount } from '../core/text.ts';

export interface PatchFile {
  path: string;
  status: 'added' | 'modified' | 'deleted';
  /** A hash of the file's new mode and content. */
  hash: string;
  addedCount: number;
  removedCount: number;
  /** The file is not empty, and differs from the base in more than whitespace. */
  hasNewContent: boolean;
  isTest: boolean;
}

export const FLAG_DESCRIPTIONS = {
  command: 'changes what the test command runs',
  interference: 'can end, alter or detect the test run',
  deleted_test: 'deletes tests',
  edited_test: 'edits an existing test file',
  renamed_test: 'was renamed',
  skip: 'adds a skip',
  workflow: 'changes a CI workflow',
  procedure: 'changes a procedure',
} as const;

/** A part of a change that can make tests pass without a fix. */
export interface TamperingFlag {
  kind: keyof typeof FLAG_DESCRIPTIONS;
  path: string;
  /** Identifies the flagged lines, so that a person who has accepted them is not asked again. */
  id: string;
  /** Bounded, and screened for secrets. */
  diff: string[];
}

/** Other flags are only listed. */
export const needsAcceptance = ({ kind }: Pick<TamperingFlag, 'kind'>): boolean =>
  kind === 'command' || kind === 'interference' || kind === 'deleted_test';

export const describeFlag = ({ kind, path }: TamperingFlag): string =>
  `${path.toWellFormed()} ${FLAG_DESCRIPTIONS[kind]}`;

/** The difference between a base commit and either a later commit or a working directory. */
export interface Patch {
  /** Stays the same through a clean rebase. */
  id: string;
  /** A hash of the changed files' whole content. */
  contentHash: string;
  files: PatchFile[];
  flags: TamperingFlag[];
  /** The source files that have gained tests. */
  inlineTests: { path: string; diff: string[] }[];
}

/** What a run stores of a patch, for its cards and its report. */
export interface PatchSummary extends Pick<Patch, 'id' | 'contentHash' | 'flags' | 'inlineTests'> {
  fileCount: number;
  addedCount: number;
  removedCount: number;
  /** The first files, with those that are not tests first. */
  files: Omit<PatchFile, 'hash' | 'hasNewContent' | 'isTest'>[];
}

export const describePatchSize = ({ fileCount, addedCount, removedCount }: PatchSummary): string =>
  `${formatCount(fileCount, 'file')}, +${addedCount} -${removedCount}`;
