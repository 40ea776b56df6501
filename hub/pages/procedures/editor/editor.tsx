import type { EditorView } from '@codemirror/view';
import { useEffect, useRef } from 'preact/hooks';
import type { Request } from '../../../../src/contract/operations/index.ts';
import { formatCount } from '../../../../src/core/text.ts';
import { AsyncContent, Button, ErrorMessage, Form, Page, type Tone } from '../../../components/index.ts';
import { callOperation, isConnected } from '../../../lib/api.ts';
import { useLoad } from '../../../lib/load.ts';
import { buildHref } from '../../../lib/router.ts';
import { DownloadButton } from '../download-button.tsx';
import { buildProcedureHref, openProposal, type ProcedureRef } from '../procedure-ref.ts';
import { CodeEditor, focusLine } from './code-editor.tsx';
import { useDraft, type Draft, type Source } from './drafts.ts';
import { rebaseDraft } from './merge.ts';
import { OutdatedNotice } from './outdated-notice.tsx';
import { PreviewPanel } from './preview-panel.tsx';
import { loadProposalStatus, loadSource } from './source.ts';
import { useValidation, validateText } from './validation.ts';

export interface EditorProps {
  vaultId: string;
  mode: 'new' | 'edit' | 'duplicate';
  /** The procedure to edit or to duplicate. */
  procedureRef?: ProcedureRef;
}

interface DraftEditorProps extends EditorProps {
  draft: Draft;
  /** Undefined if the procedure can no longer be loaded. */
  latest: Source | undefined;
  saveDraft: (draft: Draft | undefined) => void;
}

/** Only a `good` status lets the draft be proposed. */
function describeStatus(
  { validation, isCurrent, error }: ReturnType<typeof useValidation>,
  isOutdated: boolean,
): [Tone, string] {
  if (!isConnected.value) return ['warn', 'Not checked, because Heed cannot be reached'];
  if (isOutdated) return ['warn', 'Based on an earlier version'];
  if (error) return ['bad', error];
  if (!validation || !isCurrent) return ['plain', 'Checking…'];
  const { bundle, faults, changes } = validation;
  if (!bundle) return ['bad', formatCount(faults.length, 'error')];
  return changes.length > 0 ? ['good', `Valid. It will be version ${bundle.flow.version}`] : ['info', 'No changes yet'];
}

function DraftEditor({ vaultId, procedureRef, draft, latest, saveDraft }: DraftEditorProps) {
  const { text, base } = draft;
  const viewRef = useRef<EditorView | null>(null);
  const request = { vault_id: vaultId, text, base_state_id: base.state_id };
  const validationState = useValidation(request);
  const { validation, isCurrent } = validationState;
  const isOutdated = latest !== undefined && latest.state_id !== base.state_id;
  const [tone, statusText] = describeStatus(validationState, isOutdated);

  async function proposeDraft({ intent = '' }: Record<string, string>): Promise<string> {
    const { bundle, faults } = await validateText(request);
    if (!bundle) throw new Error(faults[0]?.message);
    const { flow, steps } = bundle;
    const proposal = { vault_id: vaultId, flow, steps, intent, base_state_id: base.state_id };
    const reply = await callOperation('procedure.propose', proposal as Request<'procedure.propose'>);
    // The user may have typed during the requests.
    if (viewRef.current?.state.doc.toString() === text) saveDraft({ ...draft, proposalId: reply.proposal_id });
    return openProposal(reply);
  }

  return (
    <>
      <div class="editor">
        <CodeEditor
          text={text}
          faults={isCurrent ? validation?.faults : undefined}
          onChange={(newText) => saveDraft(newText === base.text ? undefined : { text: newText, base })}
          viewRef={viewRef}
        />
        <section class="editor-panel" aria-label="Errors and preview" tabIndex={0}>
          {isOutdated && procedureRef ? (
            <OutdatedNotice
              procedureRef={procedureRef}
              baseVersion={base.version ?? ''}
              latestVersion={latest.version ?? ''}
              onRebase={() => saveDraft(rebaseDraft(draft, latest))}
            />
          ) : (
            <PreviewPanel
              validation={validation}
              isNew={base.state_id === null}
              onSelectLine={(line) => viewRef.current && focusLine(viewRef.current, line)}
            />
          )}
        </section>
      </div>
      <footer class="sticky editor-footer">
        <p class={`callout ${tone}`} role="status">
          {statusText}
        </p>
        <Form layout="inline" onSubmit={proposeDraft}>
          <input name="intent" aria-label="Why" placeholder="Why, for whoever reviews it" maxLength={2000} required />
          <button class="primary" disabled={tone !== 'good' && tone !== 'plain'}>
            Propose
          </button>
        </Form>
      </footer>
    </>
  );
}

export function Editor(props: EditorProps) {
  const { vaultId, mode, procedureRef } = props;
  const { draft, isStored, saveDraft } = useDraft([vaultId, mode, procedureRef?.flow_id, procedureRef?.scope]);
  const source = useLoad('source', () => loadSource(props), { isLive: mode === 'edit' });
  const proposalId = draft?.proposalId;
  const proposalStatus = useLoad([proposalId], async () => proposalId && loadProposalStatus(proposalId)).data;
  const isApplied = proposalStatus === 'approved';
  useEffect(() => {
    if (isApplied) saveDraft(undefined);
  }, [isApplied]);

  const currentDraft = draft ?? (source.data && { text: source.data.text, base: source.data });
  const isLoading = (!source.data && !source.error) || (proposalId && (!proposalStatus || isApplied));
  const actions = draft && (
    <>
      <DownloadButton fileName={`${procedureRef?.flow_id ?? 'procedure'}.md`} loadText={() => draft.text} />
      <Button
        variant="danger"
        confirmMessage="Discard this draft?"
        confirmDetail="Your edits are removed from this browser, in every tab."
        onClick={() => Promise.resolve(saveDraft(undefined))}
      >
        Discard the draft
      </Button>
    </>
  );
  return (
    <Page
      title={procedureRef ? `${mode === 'edit' ? 'Edit' : 'Duplicate'} ${procedureRef.flow_id}` : 'New procedure'}
      breadcrumb={
        procedureRef
          ? ['Procedure', buildProcedureHref(procedureRef)]
          : ['Procedures', buildHref(['procedures'], { vault: vaultId })]
      }
      subtitle={
        draft && isStored ? 'Your draft is kept in this browser.' : 'Nothing changes until a proposal is approved.'
      }
      actions={actions}
    >
      {!isStored && <ErrorMessage>This browser cannot store the draft. Download it before you leave.</ErrorMessage>}
      {proposalId && !isLoading && proposalStatus !== 'unknown' && (
        <p class="callout info">
          {proposalStatus === 'pending'
            ? 'You have proposed this draft. It is kept until it is approved.'
            : `Your proposal of this draft was ${proposalStatus}.`}{' '}
          <a class="link" href={buildHref(['tray', proposalId])}>
            Open the proposal
          </a>
        </p>
      )}
      {!source.data && <AsyncContent state={source}>{() => null}</AsyncContent>}
      {currentDraft && !isLoading && (
        <DraftEditor {...props} draft={currentDraft} latest={source.data} saveDraft={saveDraft} />
      )}
    </Page>
  );
}
