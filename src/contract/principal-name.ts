import { createCharLimitSchema } from './fields.ts';

/** Control and format characters, fillers, variation selectors and the blank Braille pattern. */
const INVISIBLE_CHARACTERS = /[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Equal for names that differ only in case, spacing, Unicode form or invisible characters. Empty for a blank name. */
export function normalizePrincipalName(name: string): string {
  return name.normalize('NFKC').replace(INVISIBLE_CHARACTERS, '').replace(/\s+/g, ' ').trim().toLowerCase();
}

export const principalName = createCharLimitSchema(100)
  .min(1)
  .refine((name) => normalizePrincipalName(name) !== '', 'must contain a visible character');
