import type { Bundle, ProcedureRecord } from '../../contract/procedure.ts';
import { parseMarkdownFile } from '../format/markdown/parse.ts';
import { renderMarkdown } from '../format/markdown/render.ts';
import { createMarkerPlaceholder, fillChecksumMarker } from '../format/projection/checksum-marker.ts';
import { addLineNumbers, validateBundle } from '../format/validate.ts';

export function renderMirror(bundle: Bundle): string {
  const { flow_id, version, scope, tags, updated } = bundle.flow;
  return fillChecksumMarker(
    renderMarkdown(bundle, {
      frontmatter: { type: 'flow', flow_id, version, scope, tags, updated, canonical: 'hub' },
      comment: `${createMarkerPlaceholder(bundle.flow)} An edit of this file becomes a proposal.`,
      includesDefaults: true,
    }),
  );
}

/** Parses a mirror into a bundle. `flow_id` and `vault_mirror_path` come from the stored record, not from `text`. */
export function parseMirror(text: string, { flow_id, vault_mirror_path }: ProcedureRecord, now: number): Bundle {
  const name = vault_mirror_path ?? flow_id;
  const file = parseMarkdownFile(text, name, { isMirror: true });
  const { flow, steps } = file.document as { flow: object; steps: unknown };
  try {
    return validateBundle({ flow: { ...flow, flow_id, vault_mirror_path }, steps }, now);
  } catch (error) {
    throw addLineNumbers(error, file, name);
  }
}
