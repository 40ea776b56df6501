import { useState } from 'preact/hooks';
import type { Reply } from '../../../src/contract/operations/index.ts';
import type { TrayItem } from '../../../src/contract/operations/tray.ts';
import { escapeLine } from '../../../src/core/text.ts';
import type {
  CandidateCardDetail,
  ProcedureCardDetail,
  RunReference,
  StepApprovalRequest,
} from '../../../src/procedures/format/tray-items.ts';
import { AsyncContent, Button, CodeBlock, EmptyState, Page, RelativeTime, Section } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad, useOperation } from '../../lib/load.ts';
import { useReview } from '../../lib/review.ts';
import { buildHref, navigate } from '../../lib/router.ts';
import { findVaultLabel } from '../../lib/vault-labels.ts';
import { CandidateCard } from './candidate-card.tsx';
import { CardText } from './card-text.tsx';
import { ClosedItem } from './closed-item.tsx';
import { DecisionControls } from './decision.tsx';
import { KindBadge } from './kind-badge.tsx';
import { isOutdated, ProcedureCard } from './procedure-card.tsx';

const TRAY_HREF = buildHref(['tray']);
const returnToTray = (): void => navigate(TRAY_HREF);

const APPROVAL_EFFECTS: Record<string, string> = {
  template: 'Approving lets every agent set watches that run this script.',
  template_proposal: 'Approving lets every agent set watches that run this script.',
  job: 'Approving installs this job, which then runs by itself.',
};

function RegisteredScript({ subject }: { subject: { package: string; version: number } }) {
  const card = useOperation('package.card', { package: subject.package, version: subject.version }, { isLive: false });
  return (
    <AsyncContent state={card}>
      {({ script }) => (
        <Section title="Script">
          <CodeBlock text={script} />
        </Section>
      )}
    </AsyncContent>
  );
}

const loadSignOffDetail = () => import('../runs/sign-off-detail.tsx');

/** A separate chunk, because it includes a Markdown parser. */
function SignOffCard({ item }: { item: TrayItem }) {
  const { vault_id, run_id, ordinal } = item.subject as StepApprovalRequest;
  const reviewState = useReview({ vault_id, run_id, step_id: String(ordinal) });
  return (
    <AsyncContent state={useLoad('sign-off detail', loadSignOffDetail, { isLive: false })}>
      {({ SignOffDetail }) => <SignOffDetail item={item} reviewState={reviewState} onDecided={returnToTray} />}
    </AsyncContent>
  );
}

function CardBody({ item: { kind, text, subject, detail } }: { item: TrayItem }) {
  if (kind === 'procedure') return <ProcedureCard detail={detail as ProcedureCardDetail} />;
  return (
    <>
      <CardText text={text} fullScript={(subject as { script?: string }).script} />
      {kind === 'template' && <RegisteredScript subject={subject as never} />}
    </>
  );
}

/** The card updates live, so a revision other than the first one displayed must be acknowledged before approval. */
function CardDecision({
  item: { id, kind, detail, revision },
  approvalError,
}: {
  item: TrayItem;
  approvalError: string | null;
}) {
  const [reviewedRevision, setReviewedRevision] = useState(revision);
  const isRejectOnly = approvalError !== null || (kind === 'procedure' && isOutdated(detail as ProcedureCardDetail));
  const hasChanged = revision !== reviewedRevision && !isRejectOnly;
  return (
    <footer class="tray-decision">
      {hasChanged && (
        <p class="callout warn" role="alert">
          This request changed while the page was open.{' '}
          <button type="button" onClick={() => setReviewedRevision(revision)}>
            I have read it again
          </button>
        </p>
      )}
      {approvalError && <p class="callout bad">Heed would refuse an approval. {escapeLine(approvalError)}</p>}
      {APPROVAL_EFFECTS[kind] && !isRejectOnly && <p class="muted">{APPROVAL_EFFECTS[kind]}</p>}
      <DecisionControls
        id={id}
        revision={revision}
        isApproveDisabled={isRejectOnly || hasChanged}
        onDecided={returnToTray}
      />
    </footer>
  );
}

const DismissButton = ({ id }: { id: string }) => (
  <div class="actions">
    <Button onClick={() => callOperation('tray.decide', { id, approve: true }).then(returnToTray)}>Dismiss</Button>
  </div>
);

/** Several projects may have a procedure with one id. */
function ProjectName({ subject }: { subject: { vault_id?: string; amendments?: { vault_id: string }[] } }) {
  const vaults = useOperation('vault.list', {}, { isLive: false }).data?.vaults;
  const vaultId = subject.vault_id ?? subject.amendments?.[0]?.vault_id;
  return vaults && vaultId ? <> in the project {findVaultLabel(vaults, vaultId)},</> : null;
}

function PendingItem({ item, state }: { item: TrayItem; state: Reply<'tray.get'> }) {
  const { can_decide: canDecide, approval_error } = state;
  const { id, kind, subject, detail } = item;
  if (kind === 'step' && canDecide) return <SignOffCard item={item} />;
  if (kind === 'candidate')
    return (
      <CandidateCard
        itemId={id}
        vaultId={(subject as { vault_id: string }).vault_id}
        candidate={detail as CandidateCardDetail}
      />
    );
  return (
    <>
      {!canDecide && <p class="callout info">You submitted this. It waits for a person who may decide it.</p>}
      <CardBody item={item} />
      {canDecide &&
        (kind === 'abandoned_run' ? (
          <DismissButton id={id} />
        ) : (
          <CardDecision item={item} approvalError={approval_error} />
        ))}
    </>
  );
}

export function TrayItemPage({ id }: { id: string }) {
  // Only a sign-off needs the refresh, and the `run.review` of its card does that.
  const loadState = useOperation('tray.get', { id, refresh: false });
  const breadcrumb: [string, string] = ['Tray', TRAY_HREF];
  if (loadState.error)
    return (
      <Page title="Request" breadcrumb={breadcrumb}>
        <EmptyState title="You cannot open this request">{loadState.error}</EmptyState>
      </Page>
    );
  return (
    <AsyncContent state={loadState}>
      {(state) => {
        const { kind, item, subject, decision, status } = state;
        if (!item)
          return (
            <Page
              title={decision?.title ?? `A request that was ${status}`}
              breadcrumb={breadcrumb}
              subtitle={<KindBadge kind={kind} />}
            >
              <ClosedItem state={state} />
            </Page>
          );
        const run = kind === 'abandoned_run' ? (subject as RunReference) : undefined;
        const subtitle = (
          <>
            <KindBadge kind={kind} /> from {item.requested_by?.name ?? 'Heed'},
            <ProjectName subject={subject as never} /> <RelativeTime at={item.created_at} />
          </>
        );
        const runLink = run && (
          <a class="button" href={buildHref(['runs', run.vault_id, run.run_id])}>
            Open the run
          </a>
        );
        return (
          <Page title={item.title} breadcrumb={breadcrumb} subtitle={subtitle} actions={runLink}>
            <PendingItem item={item} state={state} />
          </Page>
        );
      }}
    </AsyncContent>
  );
}
