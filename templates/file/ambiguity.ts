import { resolveWatch, truncateText } from '../shared/report.ts';

/** A command that starts together with the watch gets this long to rewrite the output of its previous run. */
export const REWRITE_TIMEOUT_MS = 2000;

/** Content that was present when the watch was set, and may be from an earlier run. */
export interface Ambiguity {
  /** Completes "Heed cannot tell whether … is from this run". */
  subject: string;
  lines: string[];
  path: string;
  /** A step's proof has no flags that its runner could change. */
  isProof?: boolean;
}

const FLAG_HINT = 'Use --from start to count it, or --from end to ignore it';

const selectHint = ({ isProof }: Ambiguity, flagHint = FLAG_HINT): string =>
  isProof ? 'Remove the file, and produce it again' : flagHint;

const formatTitle = (subject: string, hint: string): string =>
  `Heed cannot tell whether ${truncateText(subject, 90)} is from this run. ${hint}`;

export function failAsAmbiguous(ambiguity: Ambiguity, flagHint?: string): Promise<string> {
  const { subject, lines, path } = ambiguity;
  const hint = selectHint(ambiguity, flagHint);
  return resolveWatch('failed', { title: formatTitle(subject, hint), lines, data: { path, ambiguous: true } });
}

/** Fails the watch REWRITE_TIMEOUT_MS after `foundAt`. Until then, schedules the check that will. */
export async function failUnlessRewritten(ambiguity: Ambiguity, foundAt: number): Promise<string> {
  const elapsedMs = Date.now() - foundAt;
  if (elapsedMs < 0 || elapsedMs >= REWRITE_TIMEOUT_MS) return failAsAmbiguous(ambiguity);
  await again(REWRITE_TIMEOUT_MS - elapsedMs);
  return `${formatTitle(ambiguity.subject, selectHint(ambiguity))}. The wait fails unless the file is rewritten within ${REWRITE_TIMEOUT_MS / 1000}s`;
}
