import { expect, it } from 'vitest';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';

it('refuses an edit that changes nothing, and shares a personal procedure whose scope is edited', async () => {
  const { run, json, asOperator, baseDirectory } = await createInProcessCliFixture();
  // A refused edit keeps its temporary file.
  const editWithSed = (script) =>
    json(['flow', 'edit', 'flow_diary'], { env: { EDITOR: `sed -i.old ${script}`, TMPDIR: baseDirectory } });
  await run(['flow', 'new', 'Diary', '--out', 'diary.yaml']);
  await asOperator(['approve', (await json(['flow', 'propose', 'diary.yaml'])).proposal_id]);
  const { version } = (await json(['flow', 'get', 'flow_diary'])).flow;

  expect(await editWithSed(`s/${version}/9.0.0/`)).toMatchObject({
    code: 'state_conflict',
    detail: { unchanged: true },
  });

  await asOperator(['approve', (await editWithSed('/scope/s/personal/project/')).proposal_id]);
  expect((await json(['flow', 'get', 'flow_diary'])).flow).toMatchObject({ scope: 'project', version });
});

it("sets a vault's capture thresholds and a person's choice of session extraction", async () => {
  const { asOperator } = await createInProcessCliFixture();
  const flags =
    '--capture-min-sessions 4 --capture-min-confidence low --capture-max-per-session 1 --capture-merge-overlap 0.5';

  expect(JSON.parse((await asOperator(['flow', 'policy', ...flags.split(' '), '--json'])).stdout).policy).toEqual({
    capture_min_sessions: 4,
    capture_min_confidence: 'low',
    capture_max_per_session: 1,
    capture_merge_overlap: 0.5,
  });
  expect((await asOperator(['flow', 'capture', 'extraction', 'on'])).stdout).toContain('is on for you');
});
