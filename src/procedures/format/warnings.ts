import type { Bundle } from '../../contract/procedure.ts';

/** Lists the steps that are valid, but whose kind promises an automatic check that they lack. */
export function listBundleWarnings({ steps }: Pick<Bundle, 'steps'>): string[] {
  return steps.flatMap(({ ordinal, verification: { kind, check, evidence_required } }) => {
    if (check || (kind !== 'test_pass' && kind !== 'value_match')) return [];
    const consequence = evidence_required ? "will need a person's sign-off" : 'will not be verified';
    return `Step ${ordinal} is of the kind ${kind} and has no check, so it ${consequence}.`;
  });
}

export const formatWarning = (warning: string): string => `Warning: ${warning}`;
