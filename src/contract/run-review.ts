import * as z from 'zod';
import { FLAG_DESCRIPTIONS } from './patch.ts';

const changedFile = z.object({
  path: z.string(),
  status: z.enum(['added', 'modified', 'deleted']),
  added_count: z.int(),
  removed_count: z.int(),
});

const changedLines = z.array(z.string()).describe('Empty once the run has ended, and for a caller who cannot sign');

export const reviewedChange = z.object({
  base: z.string().describe('The commit that the change is measured from'),
  target: z.string().nullable().describe('The branch that it will be merged into'),
  is_target_requested: z.boolean().describe('The runner chose that branch'),
  head: z.string(),
  is_committed: z.boolean(),
  is_signed: z.boolean().describe('The pending request is valid only for this change'),
  file_count: z.int(),
  added_count: z.int(),
  removed_count: z.int(),
  files: z.array(changedFile).describe('The first files'),
  flags: z.array(
    z.object({
      kind: z.enum(Object.keys(FLAG_DESCRIPTIONS) as (keyof typeof FLAG_DESCRIPTIONS)[]),
      path: z.string(),
      is_accepted: z.boolean(),
      lines: changedLines,
    }),
  ),
});

export const fileHunks = changedFile.extend({
  modes: z.array(z.string()).describe('The git modes before and after, if they differ. A new file starts as 100644'),
  hunks: z
    .array(
      z.object({
        old_start: z.int(),
        new_start: z.int(),
        lines: z.array(z.string()).describe('As in a unified diff, with secrets redacted'),
      }),
    )
    .nullable()
    .describe('Null if the content is not text, or is too large to compare'),
  is_truncated: z.boolean(),
});

export type ReviewedChange = z.infer<typeof reviewedChange>;
export type FileHunks = z.infer<typeof fileHunks>;
