import { expect, it } from 'vitest';
import { createChangeFixture } from '../../../test/support/changes.ts';
import { buildVerifiedStep } from '../../../test/support/runs.ts';
import { parseReportRecords } from '../format/report-record.ts';

const inputs = ['name', 'note'].map((name) => ({ name, type: 'string', required: true }));
const steps = [
  buildVerifiedStep('test_pass', { command: ['npm', 'test', { from: 'flow.inputs.name' }] }, { owned_job: 'Pass' }),
  buildVerifiedStep('artifact_exists', undefined, { verification: { evidence_required: false } }),
  buildVerifiedStep('artifact_exists', undefined, { verification: { evidence_required: false } }),
];

async function createFinishedRun(scope, buildReason = () => 'Not needed') {
  const start = { inputs: { name: 'sum', note: 'private note' } };
  const fixture = await createChangeFixture(steps, { flow: { inputs, scope }, start });
  fixture.commit({ 'src/sum.js': 'fixed\n', '.github/workflows/ci.yml': 'on: push\n' });
  await fixture.verifyTests();
  await fixture.submitStep({ evidence_ref: 'file:src/sum.js' });
  await fixture.advanceStep('skipped', { reason: buildReason(fixture) });
  return { ...fixture, getReport: () => fixture.agent('run.report', { run_id: fixture.run_id }) };
}

it("has each step's proof and label, the skips, the flags and a record", async () => {
  const { markdown, record } = await (await createFinishedRun('project')).getReport();
  expect(markdown).toContain('### Heed: `flow_release` 1.0.0');
  expect(markdown).toMatch(/1\. `Pass`: done, \*\*attested\*\*\n +- `npm test sum passed`/);
  expect(markdown).toMatch(/\*\*skipped\*\*\n +- `Not needed`/);
  expect(markdown).toContain('- `.github/workflows/ci.yml` changes a CI workflow');
  expect(record.inputs).toEqual({ name: 'sum' });
  expect(parseReportRecords(`Fixes a bug.\n\n${markdown}`.replaceAll('\n', '\r\n'))).toEqual([record]);
});

it("keeps an agent's text as text, without absolute paths", async () => {
  const buildReason = ({ root }) => `See ${root}/a.md, '/srv/my files/b' and https://example.com/c \`@all\`\n/merge`;
  const { getReport, baseDirectory } = await createFinishedRun('project', buildReason);
  const { markdown } = await getReport();
  expect(markdown).toContain("- `` See a.md, '[path]' and https://example.com/c `@all`\\n[path] ``");
  expect(markdown).not.toContain(baseDirectory);
});

it('has none of the text of a personal procedure', async () => {
  const { markdown } = await (await createFinishedRun('personal')).getReport();
  expect(markdown).toContain('1. done, **attested**');
  expect(markdown).not.toMatch(/flow_release|Pass|npm|\bsum\b|Not needed/);
});

it('names the proven patch after the run has finished', async () => {
  const { getReport, commit } = await createFinishedRun('project');
  const { record } = await getReport();
  commit({ 'src/sum.js': 'other code\n' });
  expect((await getReport()).record.patch).toBe(record.patch);
});
