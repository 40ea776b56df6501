import type { Bundle } from '../../../src/contract/procedure.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { formatInputs } from '../../../src/procedures/format/projection/step-text.ts';
import { Section } from '../../components/index.ts';
import { Markdown } from './markdown.tsx';
import { FactList, listStepFacts } from './step-fields.tsx';

/** All of a procedure but its title. */
export function ProcedureContent({ flow, steps }: Pick<Bundle, 'flow' | 'steps'>) {
  return (
    <>
      <Markdown text={flow.summary} />
      <FactList facts={[['Inputs', formatInputs(flow)]]} />
      <ol class="checklist">
        {steps.map((step) => (
          <li>
            <span class="mark plain" aria-hidden="true">
              {step.ordinal}
            </span>
            <div class="grow">
              <h2>{escapeLine(step.owned_job)}</h2>
              {step.instruction !== step.owned_job && <Markdown text={step.instruction} />}
              <FactList facts={listStepFacts(step)} />
            </div>
          </li>
        ))}
      </ol>
      {flow.notes && (
        <Section title="Notes">
          <Markdown text={flow.notes} />
        </Section>
      )}
    </>
  );
}
