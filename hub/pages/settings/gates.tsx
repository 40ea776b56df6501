import type { Gate } from '../../../src/contract/enums.ts';
import { AsyncContent, Badge, Button, DetailRow, Section } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';

const GATE_DESCRIPTIONS: Record<Gate, string> = {
  runs: 'Agents may run procedures',
  test_pass: 'A test command may prove a step',
  value_match: 'A value that an agent reports may prove a step',
  agent_check: 'A second agent may sign a step',
  capture: 'Heed counts routines, and suggests procedures',
};

function GateRow({ gate, isOpen }: { gate: Gate; isOpen: boolean }) {
  const verb = isOpen ? 'Close' : 'Open';
  async function toggleGate(): Promise<string> {
    await callOperation('gate.set', { gate, open: !isOpen });
    return `The gate ${gate} is ${isOpen ? 'closed' : 'open'}.`;
  }
  return (
    <DetailRow
      lead={<Badge tone={isOpen ? 'good' : 'plain'}>{isOpen ? 'open' : 'closed'}</Badge>}
      title={GATE_DESCRIPTIONS[gate]}
      detail={<code>{gate}</code>}
    >
      <Button operation="gate.set" label={`${verb} ${gate}`} onClick={toggleGate}>
        {verb}
      </Button>
    </DetailRow>
  );
}

export function GateSettings() {
  return (
    <Section title="Gates">
      <p class="muted">Each gate turns one feature on or off for every project.</p>
      <AsyncContent state={useOperation('gate.list', {})}>
        {({ gates }) => (
          <ul class="rows">
            {gates.map(({ gate, open }) => (
              <GateRow key={gate} gate={gate} isOpen={open} />
            ))}
          </ul>
        )}
      </AsyncContent>
    </Section>
  );
}
