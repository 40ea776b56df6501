import type { CheckError } from '../contract/check.ts';
import { getErrorCode, isFileNotFoundError } from '../core/errors.ts';
import { IoError } from '../core/io-error.ts';

/** The values of `error.data.code` in a script. These codes are public API. */
export type CallErrorCode =
  | 'denied'
  | 'invalid_arguments'
  | 'not_found'
  | 'too_large'
  | 'not_utf8'
  | 'io_error'
  | 'git_failed'
  | 'net_failed'
  | 'tls_failed'
  | 'rate_limited'
  | 'timeout'
  | 'kv_limit'
  | 'sink_item_invalid'
  | 'sink_instance_expired'
  | 'sink_flow_not_installed'
  | 'not_a_template_instance'
  | 'version_revoked'
  | 'cancelled'
  | 'captured';

/** The error with which a host call rejects. */
export class CallError extends Error {
  readonly code: CallErrorCode;
  readonly detail: CheckError['detail'];

  constructor(code: CallErrorCode, message: string, detail?: CheckError['detail']) {
    super(message);
    this.detail = detail;
    this.code = code;
  }
}

/** The message does not reveal whether `resource` exists. */
export function createDeniedError(resource: string): CallError {
  return new CallError('denied', `${resource} is outside what this watch was granted`);
}

/** A system error's message may contain a path that the script did not supply, so only its code is exposed. */
export function toCallError(error: unknown): CallError {
  if (error instanceof CallError) return error;
  if (error instanceof IoError) return new CallError(error.code, error.message);
  if (isFileNotFoundError(error)) return new CallError('not_found', 'no such file or directory');
  const code = getErrorCode(error);
  if (code === undefined) throw error;
  if (code === 'EPERM' && process.platform === 'darwin')
    return new CallError('io_error', 'not permitted (EPERM); if Heed runs as a service, give node Full Disk Access');
  return new CallError('io_error', code === 'EACCES' ? 'permission denied (EACCES)' : `the system reported ${code}`);
}
