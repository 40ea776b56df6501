import { useState } from 'preact/hooks';
import { SCOPES, type Scope } from '../../../src/contract/enums.ts';
import type { Request } from '../../../src/contract/operations/index.ts';
import { escapeLine, formatCount } from '../../../src/core/text.ts';
import { AsyncContent, Dialog, DialogActions, Field, Form } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad } from '../../lib/load.ts';
import { canPropose, openProposal } from './procedure-ref.ts';

const MAX_FILE_BYTES = 1024 * 1024;

async function convertFile(vault_id: string, file: File) {
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is larger than 1 MiB.`);
  return callOperation('procedure.convert', { vault_id, name: file.name, text: await file.text() });
}

export function ImportDialog({ vaultId, onClose }: { vaultId: string; onClose: () => void }) {
  const [selection, setSelection] = useState<{ file: File | undefined; count: number }>({ file: undefined, count: 0 });
  const { file } = selection;
  const conversion = useLoad(selection.count, async () => file && convertFile(vaultId, file), { isLive: false });

  async function proposeImport({ scope, intent }: Record<string, string>): Promise<string | void> {
    if (!conversion.data) return undefined;
    const { bundle } = conversion.data;
    const request = { ...bundle, flow: { ...bundle.flow, scope: scope as Scope }, vault_id: vaultId, intent };
    return openProposal(await callOperation('procedure.import', request as Request<'procedure.import'>));
  }

  return (
    <Dialog title="Import a procedure" onClose={onClose}>
      <Form onSubmit={proposeImport}>
        <Field label="File" hint="An exported bundle, or Markdown with numbered steps, such as a skill or a runbook.">
          <input
            type="file"
            name="text"
            class="procedure-file"
            accept=".json,.yaml,.yml,.md,.markdown"
            onChange={(event) => setSelection({ file: event.currentTarget.files?.[0], count: selection.count + 1 })}
          />
        </Field>
        {file && (
          <AsyncContent state={conversion}>
            {(result) =>
              result && (
                <>
                  <p class="callout good" role="status">
                    {escapeLine(result.bundle.flow.title)} {result.bundle.flow.version}, with{' '}
                    {formatCount(result.bundle.steps.length, 'step')}
                  </p>
                  {result.warnings.map((warning) => (
                    <p class="callout warn">{warning}</p>
                  ))}
                  <Field label="Scope">
                    <select name="scope">
                      {SCOPES.filter(canPropose).map((scope) => (
                        <option selected={scope === result.bundle.flow.scope}>{scope}</option>
                      ))}
                    </select>
                  </Field>
                  <Field label="Why">
                    <input name="intent" defaultValue={`It was imported from ${file.name}.`} required />
                  </Field>
                </>
              )
            }
          </AsyncContent>
        )}
        <DialogActions onCancel={onClose}>
          <button class="primary" disabled={!conversion.data}>
            Propose
          </button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
