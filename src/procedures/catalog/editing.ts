import type { VaultPrincipal } from '../../access/principal-access.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { Bundle } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Reader } from '../../store/store.ts';
import { resolveProposalBase } from './proposal-base.ts';
import { findVersionToReplace, buildSaveChange } from './proposed-changes.ts';
import type { BundleFile } from '../format/bundle-file.ts';
import { toAuthoringForm } from '../format/authoring-form.ts';
import { createBlankProcedure } from '../format/blank-procedure.ts';
import { readDocument } from '../format/import/read-document.ts';
import { suggestProof } from '../format/import/suggest-proof.ts';
import { buildFrontmatter, renderBlankMarkdown, renderMarkdown } from '../format/markdown/render.ts';
import { isMarkdownSource, parseSourceFile, splitProposalFields } from '../format/source-file.ts';
import { toYaml } from '../format/yaml-text.ts';
import { parseMarkdownFile } from '../format/markdown/parse.ts';
import type { BundleIssue } from '../format/bundle.ts';
import { loadHighestVersion, buildProcedureKey, requireProcedure } from './queries.ts';
import { diffBundles, incrementVersionIfUnchanged } from '../format/diff.ts';
import { addLineNumbers, validateBundle } from '../format/validate.ts';
import { listBundleWarnings } from '../format/warnings.ts';

const renderEditableMarkdown = (bundle: Bundle): string =>
  renderMarkdown(bundle, { frontmatter: buildFrontmatter(bundle.flow), suggestProof });

export async function loadProcedureSource(
  db: Reader,
  principal: VaultPrincipal,
  { flow_id, scope, version, format }: Input<'procedure.source'>,
): Promise<Reply<'procedure.source'>> {
  if (flow_id === undefined) {
    const draft = createBlankProcedure(undefined, 'A new procedure', 'personal');
    // Without an id in the frontmatter, the id follows the title.
    const text = format === 'yaml' ? toYaml(draft) : renderBlankMarkdown(draft.flow);
    return { text, state_id: null, version: null };
  }
  const { bundle, stateId } = await requireProcedure(db, principal, { flow_id, scope, version });
  const text = format === 'yaml' ? toYaml(toAuthoringForm(bundle)) : renderEditableMarkdown(bundle);
  return { text, state_id: stateId, version: bundle.flow.version };
}

function readBundle(text: string, name: string, now: number): Bundle {
  const file = parseSourceFile(text, name);
  try {
    return validateBundle(splitProposalFields(file).draft, now);
  } catch (error) {
    throw addLineNumbers(error, file, name);
  }
}

export function convertFile({ name, text }: Input<'procedure.convert'>, now: number): Reply<'procedure.convert'> {
  const { bundle, warnings } = isMarkdownSource(text, name)
    ? readDocument(text, { path: name }, now)
    : { bundle: readBundle(text, name, now), warnings: [] };
  return { bundle, warnings: [...warnings, ...listBundleWarnings(bundle)] };
}

function listFaults(refusal: Refusal, file: BundleFile | undefined): Reply<'procedure.validate'>['faults'] {
  const { lines, faults, line } = (refusal.detail ?? {}) as {
    lines?: Reply<'procedure.validate'>['faults'];
    faults?: BundleIssue[];
    line?: number;
  };
  const issues = faults?.map((issue) => ({
    ...issue,
    line: issue.path && file ? file.findLineNumber(issue.path) : null,
  }));
  return lines ?? issues ?? [{ path: '', message: refusal.message, line: line ?? null, code: refusal.code }];
}

/** Returns the validation issues and the diff that the editor displays for `text`. */
export async function validateProcedureText(
  db: Reader,
  principal: VaultPrincipal,
  { text, format, base_state_id }: Input<'procedure.validate'>,
  now: number,
): Promise<Reply<'procedure.validate'>> {
  let file: BundleFile | undefined;
  try {
    file = (format ? parseMarkdownFile : parseSourceFile)(text, 'The text');
    const parsedBundle = validateBundle(splitProposalFields(file).draft, now);
    const currentVersion =
      base_state_id === undefined
        ? await findVersionToReplace(db, principal, parsedBundle.flow)
        : (await resolveProposalBase(db, principal, parsedBundle.flow, base_state_id)).currentVersion;
    const bundle = currentVersion
      ? incrementVersionIfUnchanged(
          currentVersion.bundle,
          parsedBundle,
          await loadHighestVersion(db, currentVersion.procedureRow),
        )
      : parsedBundle;
    await buildSaveChange(db, buildProcedureKey(principal, bundle.flow), bundle, currentVersion);
    return {
      faults: [],
      bundle,
      changes: diffBundles(currentVersion?.bundle, bundle),
      warnings: listBundleWarnings(bundle),
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { faults: listFaults(error, file), bundle: null, changes: [], warnings: [] };
  }
}
