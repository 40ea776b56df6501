import type { Bundle } from '../../../contract/procedure.ts';
import { MAX_BUNDLE_FILE_BYTES, readBundleText } from '../../../procedures/format/shared-directory.ts';
import { parseSourceFile, splitProposalFields } from '../../../procedures/format/source-file.ts';
import { addLineNumbers, validateBundle } from '../../../procedures/format/validate.ts';
import { readStdinLines } from '../../identity.ts';
import type { CommonOptions } from '../../terminal/output.ts';

export const readSourceText = async (file: string): Promise<string> =>
  file === '-' ? (await readStdinLines(MAX_BUNDLE_FILE_BYTES)).join('\n') : readBundleText(file);

/**
 * Passes the bundle in `text` and its proposal fields to `callback`. Validation issues get line numbers, except
 * with `--json`, whose errors match those of REST and MCP.
 */
export async function withBundleText<T>(
  text: string,
  name: string,
  callback: (bundle: Bundle, proposalFields: Record<string, unknown>) => Promise<T> | T,
  { json }: CommonOptions = {},
): Promise<T> {
  const file = parseSourceFile(text, name);
  const { draft, proposalFields } = splitProposalFields(file);
  try {
    return await callback(validateBundle(draft, Date.now()), proposalFields);
  } catch (error) {
    throw json ? error : addLineNumbers(error, file, name);
  }
}
