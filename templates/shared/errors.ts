export const hasErrorCode = (error: unknown, code: string): error is Error =>
  (error as { data?: { code?: string } }).data?.code === code;

/** Returns the message of a host call's error without the call name, or the full message of any other error. */
export const getErrorReason = (error: unknown): string =>
  (error as { data?: { reason?: string } }).data?.reason ?? (error as Error).message;

/** Returns the result of `call`, or null if it rejects with the code `not_found`. */
export async function catchNotFound<T>(call: Promise<T>): Promise<T | null> {
  try {
    return await call;
  } catch (error) {
    if (hasErrorCode(error, 'not_found')) return null;
    throw error;
  }
}

/** Returns the syntax error in `regex`, or null if it is a valid RE2 regular expression. */
export function getRegexError(regex: string): Promise<string | null> {
  return text.matches('', { regex }).then(() => null, getErrorReason);
}

/** Throwing this fails the check and preserves its baseline. The agent is notified after 3 consecutive failures. */
export const createUnreadableError = (reason: string): Error =>
  Object.assign(new Error(reason), { data: { code: 'unreadable' } });
