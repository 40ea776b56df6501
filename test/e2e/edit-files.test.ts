import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createTempDirectory } from '../support/files.ts';

it('keeps the temporary file of a failed `heed flow edit` only if it was edited', async () => {
  const { run } = await createInProcessCliFixture();
  const TMPDIR = createTempDirectory();
  const editWith = (EDITOR) => run(['flow', 'edit', 'flow_fix_bug'], { env: { TMPDIR, EDITOR } });

  expect((await editWith('false')).stderr).toMatch(/^[^\n]*The editor exited with status 1/);
  expect(readdirSync(TMPDIR)).toEqual([]);

  const { stderr } = await editWith('echo broken >');
  expect(readFileSync(/Your edit is kept in (.*)/.exec(stderr)[1], 'utf8')).toBe('broken\n');
});
