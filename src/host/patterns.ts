import * as z from 'zod';
import { createByteLimitSchema } from '../contract/fields.ts';
import { compilePattern, PatternError, type Matcher, type Pattern } from '../core/patterns.ts';
import { CallError } from './call-error.ts';

export const patternSchema = z.union([
  z.strictObject({ text: createByteLimitSchema(1, 4096) }),
  z.strictObject({ regex: createByteLimitSchema(1, 4096) }),
]);

/** Compiles a host call's argument, and reports an unusable pattern as `invalid_arguments`. */
export function compilePatternArgument(argument: Pattern): Matcher {
  try {
    return compilePattern(argument);
  } catch (error) {
    throw error instanceof PatternError ? new CallError('invalid_arguments', error.message) : error;
  }
}
