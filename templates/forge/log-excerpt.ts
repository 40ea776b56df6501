import { getErrorReason } from '../shared/errors.ts';
import { truncateText } from '../shared/report.ts';

/** Returns the failing command and its explanation in about `maxLength` characters, or why the log cannot be read. */
export async function fetchLogExcerpt(
  host: string,
  log: { repo: string; job: number },
  maxLength: number,
): Promise<string[]> {
  try {
    const { command, lines } = await net.jobFailure({ host, ...log });
    const commandLines = command ? [`$ ${command}`] : [];
    // The lines nearest to the failure are last.
    while (lines.length > 1 && [...commandLines, ...lines].join('\n').length > maxLength) lines.shift();
    return [...commandLines, ...lines];
  } catch (error) {
    return [`The log could not be read: ${truncateText(getErrorReason(error), 160)}`];
  }
}
