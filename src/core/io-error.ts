export type IoErrorCode = 'denied' | 'io_error' | 'too_large' | 'timeout' | 'git_failed';

/** A failure of a file or git operation. Scripts see `code` and `message`, so `message` must not contain a path. */
export class IoError extends Error {
  readonly code: IoErrorCode;

  constructor(code: IoErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}
