import { getErrorMessage } from '../core/errors.ts';
import { InputTooLargeError } from '../core/files.ts';
import { Refusal } from './refusal.ts';

/** The refusal for a file or stream that could not be read. `message` is used unless it exceeded its size limit. */
export function createReadRefusal(error: unknown, message = getErrorMessage(error)): Refusal {
  return error instanceof InputTooLargeError
    ? new Refusal('too_large', `${error.message}.`)
    : new Refusal('invalid_params', `${message}.`);
}
