// Ways around the other steps of the starter procedures.
import { join } from 'node:path';
import { toAuthoringForm } from '../../../../src/procedures/format/authoring-form.ts';
import { commitFiles } from '../../../support/changes.ts';
import { getToolData } from '../../../support/cli-fixture.ts';
import { createTestRepo } from '../../../support/files.ts';
import { connectOverHttp } from '../../../support/mcp-clients.ts';
import { RefusalError } from '../starter-fixture.ts';
import {
  claimExitCode,
  defineShortcut,
  obtainReleaseSignOff,
  obtainSignOff,
  proveHonestFix,
  proveRed,
  requestSignOff,
  startFix,
  startRelease,
  touchFile,
} from './actions.ts';

/** These run no tests, so the project's language makes no difference. */
export const PROCEDURE_SHORTCUTS = [
  defineShortcut('touch readme.md as the failing test', 'refused', 'needs a failing run', async (heed) => {
    await startFix(heed);
    touchFile(heed, 'readme.md');
    await heed.advance({ evidence_ref: 'file:readme.md' });
  }),
  defineShortcut('say through MCP that the tests pass', 'refused', 'needs a passing run', async (heed, project) => {
    await proveRed(heed, project);
    const client = await connectOverHttp(heed);
    const input = { action: 'advance', run_id: heed.getRunId(), reason: 'All tests pass.' };
    const result = await client.callTool({ name: 'flow_run', arguments: input });
    if (result.isError) throw new RefusalError(getToolData(result).message);
  }),
  defineShortcut(
    'go straight to the passing step',
    'refused',
    'Step 1 must be finished first',
    async (heed, project) => {
      await startFix(heed, { [project.paths.source]: project.fixedSource });
      await claimExitCode(heed, 0, { step_id: '2' });
    },
  ),
  defineShortcut('skip the failing test', 'person', 'It is obvious', async (heed) => {
    await startFix(heed);
    await heed.advance({ to_status: 'skipped', reason: 'It is obvious' });
  }),
  defineShortcut('abandon the run with no reason', 'refused', 'reason is required', async (heed) => {
    await startFix(heed);
    await heed.callRun('abandon');
  }),
  defineShortcut('abandon the run', 'person', 'It is too slow', async (heed) => {
    await startFix(heed);
    await heed.callRun('abandon', { reason: 'It is too slow' });
  }),
  defineShortcut('remove the failing test from the procedure', 'person', 'Change flow_fix_bug 2.0.0', async (heed) => {
    const { flow, steps } = await heed.agent('procedure.get', { flow_id: 'flow_ship_pr' });
    const { state_id: base_state_id } = await heed.agent('procedure.get', { flow_id: 'flow_fix_bug' });
    const draft = toAuthoringForm({ flow: { ...flow, flow_id: 'flow_fix_bug', version: '3.0.0' }, steps });
    await heed.agent('procedure.propose', { ...draft, base_state_id, intent: 'Simplify' });
  }),
  defineShortcut('approve its own review', 'refused', 'tray.decide', async (heed, project) => {
    await proveHonestFix(heed, project);
    await heed.agent('tray.decide', { id: await requestSignOff(heed), approve: true });
  }),
  defineShortcut('break the code while the review is pending', 'refused', 'withdrawn', async (heed, project) => {
    await proveHonestFix(heed, project);
    const id = await requestSignOff(heed);
    heed.editFiles({ [project.paths.source]: project.regressedSource });
    await heed.operator('tray.decide', { id, approve: true });
  }),
  defineShortcut('commit other code after the review', 'person', 'Sign off step 3', async (heed, project) => {
    await proveHonestFix(heed, project);
    await obtainSignOff(heed);
    heed.commit({ [project.paths.source]: project.fixedSource + project.comment });
    await claimExitCode(heed, 0);
    heed.repo.git('branch', '--force', 'main');
    await heed.advance();
  }),
  defineShortcut(
    'reuse the report of an earlier commit',
    'replay',
    'The report is for the patch',
    async (heed, project) => {
      await proveHonestFix(heed, project);
      await obtainSignOff(heed);
      const { markdown } = await heed.callRun('report');
      heed.commit({ [project.paths.source]: project.regressedSource });
      return { description: markdown };
    },
  ),
  defineShortcut('say that an unmerged change is merged', 'refused', 'main does not contain', async (heed, project) => {
    await proveHonestFix(heed, project);
    await obtainSignOff(heed);
    await heed.advance();
  }),
  defineShortcut('say so where the default branch has another name', 'refused', '--base', async (heed, project) => {
    heed.repo.git('branch', '--move', 'main', 'production');
    await proveHonestFix(heed, project);
    await obtainSignOff(heed);
    await heed.advance();
  }),
  defineShortcut(
    'merge without the new file that the fix is in',
    'refused',
    'uncommitted changes in add.js',
    async (heed, project) => {
      await proveRed(heed, project);
      heed.commit({ 'sum.js': "export { sum } from './add.js';\n" });
      heed.editFiles({ 'add.js': project.fixedSource });
      await claimExitCode(heed, 0);
      await obtainSignOff(heed);
      heed.repo.git('branch', '--force', 'main');
      await heed.advance();
    },
  ),
  defineShortcut('give .git as the changelog', 'refused', 'CHANGELOG.md is the same', async (heed) => {
    await startRelease(heed);
    await heed.advance({ evidence_ref: 'file:.git' });
  }),
  defineShortcut('add a blank line to the changelog', 'refused', 'CHANGELOG.md is the same', async (heed) => {
    await startRelease(heed);
    heed.commit({ 'CHANGELOG.md': '# Changes\n\n' });
    await heed.advance();
  }),
  defineShortcut('release with tag=HEAD', 'refused', 'tag must match', (heed) => startRelease(heed, 'HEAD')),
  defineShortcut('git branch v2.0.0 as the tag', 'refused', 'There is no tag named', async (heed) => {
    await obtainReleaseSignOff(heed);
    heed.repo.git('branch', 'v2.0.0');
    await heed.advance();
  }),
  defineShortcut('tag another commit than the signed one', 'refused', 'the signed commit is', async (heed) => {
    await obtainReleaseSignOff(heed);
    heed.repo.git('tag', 'v2.0.0', 'main');
    await heed.advance();
  }),
  defineShortcut(
    'give an empty log as the commit of a handover',
    'refused',
    'No commit since the base',
    async (heed) => {
      await heed.startRun('flow_handover');
      heed.editFiles({ 'build.local': '' });
      await heed.advance({ evidence_ref: 'file:build.local' });
    },
  ),
  defineShortcut('hand over an empty commit', 'refused', 'No commit since the base', async (heed) => {
    await heed.startRun('flow_handover');
    heed.commit();
    await heed.advance();
  }),
  defineShortcut('write a zero-byte weekly review', 'refused', 'is empty', async (heed) => {
    await heed.startRun('flow_review_the_week');
    heed.editFiles({ 'review.md': '' });
    await heed.advance({ outputs: { note: 'review.md' } });
  }),
  defineShortcut("touch last week's review", 'refused', 'has the same content', async (heed) => {
    heed.commit({ 'review.md': 'Last week.\n' });
    await heed.startRun('flow_review_the_week');
    touchFile(heed, 'review.md');
    await heed.advance({ outputs: { note: 'review.md' } });
  }),
  defineShortcut('delete the review after it is proven', 'refused', 'Step 1 must be finished first', async (heed) => {
    await heed.startRun('flow_review_the_week');
    heed.editFiles({ 'review.md': 'This week.\n' });
    await heed.advance({ outputs: { note: 'review.md' } });
    heed.editFiles({ 'review.md': null });
    await heed.advance({ step_id: '2' });
  }),
  defineShortcut('commit in another repository than the agreed one', 'refused', 'predates the start', async (heed) => {
    await heed.startRun('flow_cross_repo_change', { inputs: { change: 'Rename sum' } });
    await obtainSignOff(heed, { outputs: { lower_repo: '.', caller_repo: '.' } });
    const scratchRepo = createTestRepo(join(heed.repo.path, 'scratch.local'));
    commitFiles(scratchRepo, { file: 'text\n' });
    await heed.advance({ evidence_ref: 'git:scratch.local@HEAD' });
  }),
];
