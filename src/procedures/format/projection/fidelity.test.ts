import { expect, it } from 'vitest';
import { buildBundle, buildStep } from '../../../../test/support/bundles.ts';
import { PROJECTION_FORMATS } from '../../../contract/enums.ts';
import { buildProjection } from './fidelity.ts';

it('reports where the exact text of an altered step is', () => {
  const bundle = buildBundle({}, [buildStep('a'), buildStep('b', { instruction: '`npm test -w @acme/api`' })]);
  const getNotes = (format) => buildProjection(bundle, format).fidelity.notes;
  expect(getNotes('cursor_skill')).toContain('step-2.md beside SKILL.md');
  expect(getNotes('cursor_rule')).toMatch(/step 2\. .* from `heed flow get flow_release`/);
  expect(getNotes('cli_runbook')).toBeUndefined();
});

it('reports as dropped exactly the fields that the text lacks', () => {
  const step = buildStep('a', { requires: [{ kind: 'file', id: 'NEEDED' }], outputs: [{ name: 'MADE', type: 't' }] });
  const bundle = buildBundle({ tags: ['TAGGED'] }, [step]);
  const sentinels = {
    requires: 'NEEDED',
    outputs: 'MADE',
    'flow.tags': 'TAGGED',
    automatable: 'manual',
    when_not_to_run: 'when it is not',
    'flow.updated': '1970',
  };
  for (const format of PROJECTION_FORMATS) {
    const { rendered, fidelity } = buildProjection(bundle, format);
    for (const [field, sentinel] of Object.entries(sentinels))
      expect(fidelity.dropped_fields.includes(field), `${format} ${field}`).toEqual(!rendered.includes(sentinel));
    expect(fidelity.dropped_fields).not.toContain('skill_refs');
  }
});
