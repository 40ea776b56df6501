export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function getErrorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Whether a file operation failed because the path does not exist. */
export function isFileNotFoundError(error: unknown): boolean {
  const code = getErrorCode(error);
  return code === 'ENOENT' || code === 'ENOTDIR';
}

/** Whether an operation failed because of file permissions, a read-only mount or a sandbox. */
export function isPermissionError(error: unknown): boolean {
  const code = getErrorCode(error);
  return code === 'EACCES' || code === 'EPERM' || code === 'EROFS';
}

/** The result of `read`, or undefined if its file does not exist. */
export function skipIfFileMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isFileNotFoundError(error)) return undefined;
    throw error;
  }
}

/** A failure that may end without anybody's action, so that the operation is worth retrying. */
export class TransientError extends Error {}
