/** Returns why `regex` is not a valid RE2 pattern, if it is not. */
export async function findRegexIssue(regex: string): Promise<string | undefined> {
  // Imported on demand, because RE2 would slow the start of every command and page.
  const { compilePattern, PatternError } = await import('./patterns.ts');
  try {
    compilePattern({ regex });
    return undefined;
  } catch (error) {
    if (!(error instanceof PatternError)) throw error;
    return error.message;
  }
}
