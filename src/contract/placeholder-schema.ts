import * as z from 'zod';

export const PLACEHOLDER_PREFIX = '$params.';
export const SELF_PLACEHOLDER = '$self';

/** Accepts a literal that `schema` accepts, or a placeholder, which is validated separately. */
export const allowPlaceholder = (schema: z.ZodType<string>) =>
  z.string().superRefine((value, context) => {
    if (value.startsWith(PLACEHOLDER_PREFIX)) return;
    for (const { message } of schema.safeParse(value).error?.issues ?? []) context.addIssue(message);
  });
