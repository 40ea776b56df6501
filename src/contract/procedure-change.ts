import * as z from 'zod';

/** One part of the difference between two versions: the procedure's own fields, or one step. */
export const procedureChange = z.object({
  kind: z.enum(['procedure', 'added', 'removed', 'changed']),
  ordinal: z.int().nullable(),
  title: z.string(),
  bump: z.enum(['patch', 'minor', 'major']),
  why: z.string(),
  fields: z.array(z.object({ field: z.string(), before: z.string().nullable(), after: z.string().nullable() })),
});

export type ProcedureChange = z.infer<typeof procedureChange>;
export type VersionBump = ProcedureChange['bump'];
