import { ArrowDown } from 'lucide';
import type { StepState } from '../../../src/contract/run.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { AsyncContent, Icon, Page, RelativeTime, Tabs } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useReview } from '../../lib/review.ts';
import { buildHref, type Query } from '../../lib/router.ts';
import { buildProcedureHref, toProcedureRef } from '../procedures/procedure-ref.ts';
import { ReasonButton } from '../procedures/reason-button.tsx';
import { FactList, type Fact } from '../procedures/step-fields.tsx';
import { getPendingRequest, listRunFacts, RequestReview, StepInstruction } from './request-review.tsx';
import { findCurrentIndex, RunBadge, type RunRef } from './run-components.tsx';
import { ChangeTab, HistoryTab, ReportTab, type RunTabProps } from './run-tabs.tsx';
import { StepRow } from './step-row.tsx';

function RunStep({ runRef, review, index, state }: RunTabProps & { index: number; state: StepState }) {
  const step = review.steps[index];
  const isCurrent = index === findCurrentIndex(review.run);
  // The review is about the change of the first request.
  const isFirstRequest = review.run.step_states.find(getPendingRequest) === state;
  const request = isFirstRequest ? getPendingRequest(state) : undefined;
  return (
    <StepRow review={review} index={index} state={state} isCurrent={isCurrent} showsEvidence={!request}>
      {step && request && <RequestReview {...{ runRef, review, step, request }} />}
      {step && !request && (
        <details class="run-instruction" open={isCurrent}>
          <summary>Instruction</summary>
          <StepInstruction step={step} />
        </details>
      )}
    </StepRow>
  );
}

const StepsTab = (props: RunTabProps) => (
  <ol class="checklist">
    {props.review.run.step_states.map((state, index) => (
      <RunStep key={state.step_id} {...props} index={index} state={state} />
    ))}
  </ol>
);

const TABS = [
  { name: '', label: 'Steps', Content: StepsTab },
  { name: 'change', label: 'Change', Content: ChangeTab },
  { name: 'history', label: 'History', Content: HistoryTab },
  { name: 'report', label: 'Report', Content: ReportTab },
];

const AbandonButton = ({ runRef }: { runRef: RunRef }) => (
  <ReasonButton
    title="Abandon this run?"
    consequence="It cannot be resumed. Its watches and requests end, and its agent is notified."
    submitLabel="Abandon"
    isReasonOptional
    onSubmit={(reason) =>
      callOperation('run.abandon', { ...runRef, reason: reason || undefined }).then(() => 'Abandoned.')
    }
  >
    Abandon
  </ReasonButton>
);

function focusCurrentStep(): void {
  const row = document.querySelector<HTMLElement>('[aria-current=step]');
  row?.focus({ preventScroll: true });
  row?.scrollIntoView();
}

export function RunPage({ runRef, query }: { runRef: RunRef; query: Query }) {
  const state = useReview(runRef);
  const review = state.data;
  const breadcrumb: [string, string] = ['Runs', buildHref(['runs'], { vault: runRef.vault_id })];
  if (!review)
    return (
      <Page title="Run" breadcrumb={breadcrumb}>
        <AsyncContent state={state}>{() => null}</AsyncContent>
      </Page>
    );
  const { run, title, runner, steps, problem, can_abandon } = review;
  const { Content = StepsTab } = TABS.find(({ name }) => name === query['tab']) ?? {};
  const currentIndex = findCurrentIndex(run);
  const procedureHref = buildProcedureHref(toProcedureRef(runRef.vault_id, run), {
    query: { version: run.flow_version },
  });
  const procedureFact: Fact = [
    'Procedure',
    steps.length === 0 ? (
      `${run.flow_id}, which was deleted`
    ) : (
      <a class="link" href={procedureHref}>
        {run.flow_id} {run.flow_version}
      </a>
    ),
  ];
  const subtitle = (
    <>
      <RunBadge run={run} /> <code>{run.run_id}</code> · started <RelativeTime at={Date.parse(run.started)} />
      {runner && ` by ${runner}`}
    </>
  );
  const actions = (
    <>
      {currentIndex > 0 && Content === StepsTab && (
        <button type="button" onClick={focusCurrentStep}>
          <Icon icon={ArrowDown} size={14} />
          Go to step {currentIndex + 1}
        </button>
      )}
      {can_abandon && <AbandonButton runRef={runRef} />}
    </>
  );
  return (
    <Page title={escapeLine(title)} breadcrumb={breadcrumb} subtitle={subtitle} actions={actions}>
      {problem && <p class="callout warn">Proofs and files are shown as Heed last read them. {problem}</p>}
      <FactList facts={[procedureFact, ...listRunFacts(review)]} />
      <Tabs name="tab" options={TABS.map(({ name, label }) => [name, label])} />
      <Content runRef={runRef} review={review} />
    </Page>
  );
}
