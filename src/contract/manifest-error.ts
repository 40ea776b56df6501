import { Refusal } from './refusal.ts';

type ManifestCode = 'manifest_invalid' | 'template_bound_invalid' | 'template_placeholder_invalid';

/** `predicate` completes a sentence whose subject is `field`, or the whole manifest if `field` is empty. */
export function createManifestError(code: ManifestCode, field: string, predicate: string): Refusal {
  return new Refusal(code, field ? `In the manifest, ${field} ${predicate}.` : `The manifest ${predicate}.`, { field });
}
