import { isRecord } from '../../core/json.ts';
import { parseBundleFile, type BundleFile } from './bundle-file.ts';
import { parseMarkdownFile } from './markdown/parse.ts';

export const isMarkdownName = (name: string): boolean => /\.(md|markdown)$/i.test(name);

/** Without a file's extension, as on stdin, the keys that every JSON or YAML procedure has decide. */
export function isMarkdownSource(text: string, name: string): boolean {
  if (/\.(json|ya?ml)$/i.test(name)) return false;
  return (
    isMarkdownName(name) ||
    (/^\ufeff?#[ \t]/m.test(text) &&
      !/^\ufeff?(\{|["']?(flow|steps)["']?[ \t]*:)/m.test(text.replace(/^```[^]*^```/m, '')))
  );
}

/** Parses a procedure in any of its formats. */
export const parseSourceFile = (text: string, name: string): BundleFile =>
  isMarkdownSource(text, name) ? parseMarkdownFile(text, name) : parseBundleFile(text, name);

/** Separates the fields that a file may have for its proposal from its procedure. */
export function splitProposalFields({ document }: BundleFile) {
  const { intent, base_state_id, external_ref, ...bundleFields } = isRecord(document) ? document : {};
  return {
    draft: isRecord(document) ? bundleFields : document,
    proposalFields: { intent, base_state_id, external_ref },
  };
}
