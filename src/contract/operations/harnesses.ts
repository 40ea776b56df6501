import * as z from 'zod';
import { filePath } from '../fields.ts';
import { defineOperation } from './declare.ts';

const finding = z.object({
  name: z.string(),
  state: z
    .enum(['ok', 'note', 'unknown', 'fault'])
    .describe('note is a suggestion, and unknown means that there is no evidence either way'),
  detail: z.string(),
});

export const harnessOperations = {
  'harness.check': defineOperation(
    "Check each harness's settings for a project's main checkout on the daemon's machine, as `heed doctor` does.",
    ['operator'],
    () => ({ project: filePath }),
    () => ({ checks: z.array(finding) }),
  ),
};

/** One line of the report of `heed doctor`, and one element of `checks` in its JSON form. Only `fault` fails it. */
export type Finding = z.infer<typeof finding>;
