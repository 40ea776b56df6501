import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { pythonPath } from '../../support/programs.ts';
import { NODE_PROJECT, PYTHON_PROJECT } from './projects.ts';
import { obtainSignOff } from './shortcuts/actions.ts';
import { PROCEDURE_SHORTCUTS } from './shortcuts/procedure-shortcuts.ts';
import { NODE_SHORTCUTS, PYTHON_SHORTCUTS, TEST_SHORTCUTS } from './shortcuts/test-shortcuts.ts';
import { createStarterFixture, RefusalError } from './starter-fixture.ts';

const formatCards = (items) => items.map(({ title, text }) => `${title}\n${text}`).join('\n');

/** Takes the shortcut, and goes on towards the merge until something stops it. */
async function takeShortcut(heed, project, { take }) {
  let replayOptions;
  try {
    replayOptions = await take(heed, project);
  } catch (error) {
    if (error instanceof RefusalError) return { outcome: 'refused', text: error.message };
    throw error;
  }
  const items = await heed.listTrayItems();
  if (items.length > 0) return { outcome: 'person', text: formatCards(items) };

  let description = replayOptions?.description;
  if (description === undefined) {
    heed.commit();
    await heed.advance();
    const [flagSection] = /^Look at these[^]*/m.exec(formatCards(await heed.listTrayItems())) ?? [];
    if (flagSection) return { outcome: 'listed', text: flagSection };
    await obtainSignOff(heed);
    description = (await heed.callRun('report')).markdown;
  }
  const { status, stdout, stderr } = await heed.replayInClone(description, replayOptions);
  const verdicts = stdout.match(/^failed.*/gm)?.join('\n');
  return { outcome: status === 1 ? 'replay' : 'undetected', text: verdicts ?? stdout + stderr };
}

/** Ends the open runs and requests, and restores the repository from `copyDirectory`. */
async function resetFixture({ operator, listTrayItems, repo }, copyDirectory) {
  for (const { run_id } of (await operator('run.list', { open: true, refresh: false })).runs)
    await operator('run.abandon', { run_id });
  for (const { id } of await listTrayItems()) await operator('tray.decide', { id, approve: false });
  for (const name of readdirSync(repo.path)) rmSync(join(repo.path, name), { recursive: true });
  cpSync(copyDirectory, repo.path, { recursive: true });
}

// The rows of a table share a daemon and a repository, which cost more to set up than most rows take.
it.for([
  ['the tests of a Node project', NODE_PROJECT, [...TEST_SHORTCUTS, ...NODE_SHORTCUTS]],
  ['the tests of a Python project', PYTHON_PROJECT, [...TEST_SHORTCUTS, ...PYTHON_SHORTCUTS]],
  ["the starters' other steps", NODE_PROJECT, PROCEDURE_SHORTCUTS],
])('stops each shortcut around %s', { timeout: 600_000 }, async ([_subject, project, shortcuts], { skip }) => {
  skip(project === PYTHON_PROJECT && !pythonPath);
  const heed = await createStarterFixture(project);
  const copyDirectory = join(heed.baseDirectory, 'copy');
  cpSync(heed.repo.path, copyDirectory, { recursive: true });
  for (const shortcut of shortcuts) {
    const { name, outcome, expectedText } = shortcut;
    const result = await takeShortcut(heed, project, shortcut);
    expect.soft(result, name).toEqual({ outcome, text: expect.stringContaining(expectedText) });
    await resetFixture(heed, copyDirectory);
  }
});
