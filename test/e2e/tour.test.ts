import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';

it('the tour wakes its agent, stops two shortcuts and exits 0', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['scripts/tour.js']);
  expect(stdout).toContain('[met] build.log contains "DONE"');
  expect(stdout).toContain('1. done, observed (watch:');
  expect(stdout).toContain('Step 1 needs a failing run of npm test');
  expect(stdout).toContain('package.json changes what the test command runs');
});
