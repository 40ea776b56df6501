import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildDraft } from '../support/bundles.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { writeTestFile } from '../support/files.ts';
import { buildVerifiedStep } from '../support/runs.ts';

it('says that a test_pass or value_match step with no check needs a sign-off, and accepts the procedure', async () => {
  const { run, post, project, agent_token, operator_token } = await createInProcessCliFixture();
  const text = JSON.stringify(
    buildDraft({}, [
      buildVerifiedStep('test_pass'),
      buildVerifiedStep('value_match'),
      buildVerifiedStep('test_pass', undefined, { verification: { evidence_required: false } }),
      buildVerifiedStep('test_pass', { command: ['make'] }),
    ]),
  );
  const file = writeTestFile(join(project, 'release.json'), text);
  const expectedWarnings = [
    "Step 1 is of the kind test_pass and has no check, so it will need a person's sign-off.",
    "Step 2 is of the kind value_match and has no check, so it will need a person's sign-off.",
    'Step 3 is of the kind test_pass and has no check, so it will not be verified.',
  ];
  const listWarnings = (output) => output.match(/Step \d is of the kind.*/g);

  for (const command of ['validate', 'propose']) {
    const { status, stdout } = await run(['flow', command, file]);
    expect({ status, warnings: listWarnings(stdout) }).toEqual({ status: 0, warnings: expectedWarnings });
  }
  expect(listWarnings((await post('tray.list', {}, operator_token)).body.items[0].text)).toEqual(expectedWarnings);
  expect((await post('procedure.validate', { text }, agent_token)).body.warnings).toEqual(expectedWarnings);
});
