import * as z from 'zod';
import type { Role } from '../caller.ts';
import { identifier } from '../fields.ts';

export interface Operation<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  summary: string;
  /** Every other role is rejected before the input is parsed. */
  callers: readonly Role[];
  input: Input;
  output: Output;
}

/** Each schema is built on first use, because a process calls few operations and only OpenAPI reads `output`. */
export function defineOperation<Input extends z.ZodRawShape, Output extends z.ZodRawShape>(
  summary: string,
  callers: readonly Role[],
  createInputShape: () => Input,
  createOutputShape: () => Output,
): Operation<z.ZodObject<Input, z.core.$strict>, z.ZodObject<Output>> {
  let input: z.ZodObject<Input, z.core.$strict> | undefined;
  let output: z.ZodObject<Output> | undefined;
  return {
    summary,
    callers,
    get input() {
      return (input ??= z.strictObject(createInputShape()));
    },
    get output() {
      return (output ??= z.object(createOutputShape()));
    },
  };
}

export const pageRequest = { limit: z.int().min(1).max(1000).default(1000), cursor: identifier.optional() };
export const pageReply = { next_cursor: z.string().nullable() };
