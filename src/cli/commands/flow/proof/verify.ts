import { printToStderr } from '../../../terminal/output.ts';
import { printRunProgress, type RunCommandContext } from '../run-commands.ts';
import { runCheckCommand } from './run-command.ts';
import { runWithoutFix } from './temporary-worktree.ts';

/** Runs the step's command with the caller's environment and permissions. The daemon receives none of its output. */
export async function verifyStep({ connection, call, runRef, options }: RunCommandContext): Promise<void> {
  const { output: outputs, session, setup } = options;
  const { test } = await call('run.verify', { ...runRef, step_id: options.step, outputs });
  if (!test) return;
  const { step_id, worktree: root, files, isolation } = test;
  // With `--json`, stdout contains only the result.
  const output = options.json ? process.stderr : process.stdout;
  if (isolation)
    printToStderr(
      `Files other than tests have changed, so the command runs in temporary worktrees of ${isolation.base.slice(0, 10)}: first as it is, then with your test files.`,
    );
  const result = await (isolation
    ? runWithoutFix(test, { base: isolation.base, testFiles: isolation.test_files }, { root, setup, output })
    : runCheckCommand(test, root, output));
  const request = { ...runRef, ...result, step_id, files, isolated: isolation !== undefined, outputs, session };
  await printRunProgress(connection, options, await call('run.verify', request));
}
