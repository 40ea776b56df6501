import type { Bundle, CommandArgument } from '../../contract/procedure.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { toCanonicalJson, toJson, type Json } from '../../core/json.ts';
import { quoteShellArgument } from '../../core/text.ts';

export type BundleIssue = { path: string; message: string };

/** The deterministic export format of the CLI, the API and the hub. */
export const serializeBundle = (bundle: Bundle): string => `${JSON.stringify(bundle, null, 2)}\n`;

/** 64-bit FNV-1a, as Knowtation's clients compute it. The hash detects concurrent edits and is not cryptographic. */
export function computeStateId({ flow, steps }: Bundle): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(toCanonicalJson({ flow, steps } as Json)))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `flowst1_${hash.toString(16).padStart(16, '0')}`;
}

const extractContent = ({ flow, steps }: Bundle) => ({ flow: { ...flow, version: '', updated: '' }, steps }) as Json;

/** Serializes a bundle without its version, timestamp and lineage, for comparing content. */
export const serializeBundleContent = (bundle: Bundle): string => toCanonicalJson(extractContent(bundle));

/** Validation gives keys one order, so equal bundles rarely need the slower canonical form. */
export const isSameContent = (a: Bundle, b: Bundle): boolean =>
  toJson(extractContent(a)) === toJson(extractContent(b)) || serializeBundleContent(a) === serializeBundleContent(b);

/** Builds the tombstone bundle of a deleted procedure. No other stored bundle has `truncated` set. */
export function toErasedBundle({ flow, lineage }: Bundle): Bundle {
  const { schema, flow_id, version, scope, updated } = flow;
  const emptyFields = { title: '', summary: '', tags: [], steps: [], inputs: [], vault_mirror_path: null };
  return {
    flow: { schema, flow_id, version, scope, updated, ...emptyFields, truncated: true },
    steps: [],
    lineage: { versions: lineage?.versions ?? [] },
  };
}

/** Lists the programs and external tools that must be on the allowlist for an import. */
export function listGatedTools({ steps }: Bundle): string[] {
  return deduplicateValues(
    steps.flatMap(({ skill_refs, verification }) => [
      ...skill_refs.filter((ref) => ref.kind === 'external_tool').map((ref) => ref.id),
      ...(verification.check?.command?.slice(0, 1).filter((program) => typeof program === 'string') ?? []),
    ]),
  );
}

export const formatCommandLine = (argv: CommandArgument[]): string =>
  argv.map((arg) => (typeof arg === 'string' ? quoteShellArgument(arg) : `{${arg.from}}`)).join(' ');
