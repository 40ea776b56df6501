import { getErrorMessage } from '../core/errors.ts';
import type { Log } from '../core/log.ts';
import { Refusal } from './refusal.ts';

/** Logs an unexpected error of an operation, and returns the refusal for its caller. */
export function reportInternalError(error: unknown, log: Log): Refusal {
  log.error({ err: error }, 'a request failed');
  return new Refusal('internal', `Internal error in the daemon: ${getErrorMessage(error)}.`);
}
