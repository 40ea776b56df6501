import { SCOPES, type Scope } from '../../../src/contract/enums.ts';
import { describeCandidateTrigger } from '../../../src/procedures/format/describe-candidate.ts';
import type { CandidateCardDetail } from '../../../src/procedures/format/tray-items.ts';
import { Button, createFieldError, Field, Form, LocalTime, Section, splitList } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { formatHarness } from '../../lib/harness-titles.ts';
import { buildHref, navigate } from '../../lib/router.ts';
import { canPropose } from '../procedures/procedure-ref.ts';

interface CandidateProps {
  itemId: string;
  vaultId: string;
  candidate: CandidateCardDetail;
}

const SCOPE_DESCRIPTIONS: Record<Scope, string> = {
  personal: 'Personal: only you and your agents',
  project: 'Project: everyone who works on it',
  org: 'Organization: an operator approves it',
};

/** Hooks report commands and tools as hashes, which are of no use in an outline. */
const isHashedStep = (step: string): boolean => /^(command|tool):[0-9a-f]{12}$/.test(step);

function CloseButton({ itemId, approve, children }: { itemId: string; approve: boolean; children: string }) {
  async function closeCard(): Promise<string> {
    await callOperation('tray.decide', { id: itemId, approve });
    navigate(buildHref(['tray']));
    return 'Closed. It will not be suggested again.';
  }
  return <Button onClick={closeCard}>{children}</Button>;
}

function ReviewDebtCard({
  itemId,
  vaultId,
  candidate: { merge_into = '', scope_hint, evidence_refs },
}: CandidateProps) {
  const runId = evidence_refs.find((ref) => ref.startsWith('run_'));
  const query = scope_hint === 'personal' ? { scope: scope_hint } : {};
  return (
    <>
      <p>
        A check that Heed can observe would catch this before anybody is asked to sign. Closing this card changes no
        procedure.{' '}
        {runId && (
          <a class="link" href={buildHref(['runs', vaultId, runId])}>
            See a run in which it was rejected.
          </a>
        )}
      </p>
      <div class="actions">
        <a class="button primary" href={buildHref(['procedures', vaultId, merge_into, 'edit'], query)}>
          Edit the procedure
        </a>
        <CloseButton itemId={itemId} approve={false}>
          Close the card
        </CloseButton>
      </div>
    </>
  );
}

function PromotionForm({ itemId, vaultId: vault_id, candidate }: CandidateProps) {
  const { candidate_id, suggested_title, draft_steps = [], scope_hint, occurrence_times } = candidate;
  const isUndescribed = occurrence_times.length > 0 && draft_steps.length === 0;
  async function promoteCandidate(fields: Record<string, string>): Promise<string> {
    const outline = splitList(fields['outline']);
    if (outline.length === 0) throw createFieldError('outline', 'must have at least one line');
    await callOperation('capture.describe', { vault_id, candidate_id, title: fields['title']?.trim(), outline });
    const { proposal_id } = await callOperation('capture.promote', {
      vault_id,
      candidate_id,
      scope: fields['scope'] as Scope,
    });
    navigate(buildHref(['tray', proposal_id]));
    return 'The draft is proposed. It is saved once it is approved.';
  }
  return (
    <Form onSubmit={promoteCandidate}>
      <Field label="Title">
        <input name="title" required maxLength={200} defaultValue={isUndescribed ? '' : suggested_title} />
      </Field>
      <Field label="Steps" hint="One on each line. Check any text that an agent wrote.">
        <textarea
          name="outline"
          required
          rows={6}
          defaultValue={draft_steps.filter((step) => !isHashedStep(step)).join('\n')}
        />
      </Field>
      <Field label="Scope">
        <select name="scope">
          {SCOPES.filter(canPropose).map((scope) => (
            <option value={scope} selected={scope === scope_hint}>
              {SCOPE_DESCRIPTIONS[scope]}
            </option>
          ))}
        </select>
      </Field>
      <div class="actions">
        <button class="primary">Propose a draft</button>
        <CloseButton itemId={itemId} approve={false}>
          Dismiss
        </CloseButton>
      </div>
    </Form>
  );
}

export function CandidateCard(props: CandidateProps) {
  const { itemId, vaultId, candidate } = props;
  const { confidence, trigger_signal, merge_into, occurrence_times, provenance, draft_steps = [] } = candidate;
  const trigger = (
    <p>
      {describeCandidateTrigger(candidate)} ({confidence} confidence).{' '}
      {draft_steps.some(isHashedStep) && 'Heed keeps only hashes of the commands, so describe them below.'}
    </p>
  );
  if (trigger_signal === 'review_debt')
    return (
      <>
        {trigger}
        <ReviewDebtCard {...props} />
      </>
    );
  return (
    <>
      {trigger}
      {occurrence_times.length > 0 && (
        <Section title="Where to find it">
          <p>
            Heed keeps only a hash of what you wrote. Your {formatHarness(provenance.harness)} conversations have the
            text, in the turns that ended at:
          </p>
          <ul class="lines">
            {occurrence_times.map((at) => (
              <li>
                <LocalTime at={at} />
              </li>
            ))}
          </ul>
        </Section>
      )}
      {merge_into && (
        <Section title="A procedure is nearly the same">
          <div class="actions">
            <a class="button" href={buildHref(['procedures', vaultId, merge_into])}>
              Read {merge_into}
            </a>
            <CloseButton itemId={itemId} approve>
              It already covers this
            </CloseButton>
          </div>
        </Section>
      )}
      <Section title="Save it as a procedure">
        <PromotionForm {...props} />
      </Section>
    </>
  );
}
