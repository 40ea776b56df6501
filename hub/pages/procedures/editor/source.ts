import type { Reply } from '../../../../src/contract/operations/index.ts';
import { isRefusal } from '../../../../src/contract/refusal.ts';
import { callOperation } from '../../../lib/api.ts';
import type { Source } from './drafts.ts';
import type { EditorProps } from './editor.tsx';

const COPY_SUFFIX = '_copy';
const MAX_COPIED_ID_LENGTH = 64;

/** Makes the text that of a new personal procedure. Steps refer to each other's outputs by the procedure's id. */
function toDuplicateText(text: string, procedureId: string): string {
  const copyId = procedureId.slice(0, MAX_COPIED_ID_LENGTH) + COPY_SUFFIX;
  const frontmatter = `---\nflow_id: ${copyId}\nscope: personal\n`;
  return text
    .replace(/^---\n([^]*?)^---$/m, (_, fields: string) => `${frontmatter}${/^tags:.*\n/m.exec(fields)?.[0] ?? ''}---`)
    .replaceAll(`${procedureId}#`, `${copyId}#`);
}

export async function loadSource({ vaultId, mode, procedureRef }: EditorProps): Promise<Source> {
  const source = await callOperation('procedure.source', { vault_id: vaultId, ...procedureRef, format: 'markdown' });
  if (mode !== 'duplicate' || !procedureRef) return source;
  return { text: toDuplicateText(source.text, procedureRef.flow_id), state_id: null, version: null };
}

/** Returns `unknown` for a proposal that the user can no longer see. */
export async function loadProposalStatus(id: string): Promise<Reply<'tray.get'>['status'] | 'unknown'> {
  try {
    return (await callOperation('tray.get', { id })).status;
  } catch (error) {
    if (isRefusal(error, 'daemon_unavailable')) throw error;
    return 'unknown';
  }
}
