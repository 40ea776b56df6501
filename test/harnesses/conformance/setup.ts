import { join } from 'node:path';
import { expect } from 'vitest';
import { Conversations } from '../../../src/client/conversations.ts';
import { Home } from '../../../src/client/home.ts';
import { HARNESS_NAMES } from '../../../src/contract/enums.ts';
import { readDirectoryTree, writeTestFile } from '../../support/files.ts';
import { createHarnessMachine, createRepoFixture } from '../support/machine.ts';

/** Files of the user's own that `heed connect` edits. */
const USER_FILES = {
  '.mcp.json': '{ "mcpServers": {} }',
  '.claude/settings.local.json': '{\r\n\t"env": { "A": "b" }\r\n}\r\n',
  '.codex/config.toml': '# A comment\n',
};

const listOtherHarnesses = (driver) => HARNESS_NAMES.filter((name) => name !== driver.name);

/** Every path that configures a harness starts with a dot. Of git's files, Heed edits only `info/exclude`. */
const readConfiguration = (project) =>
  Object.entries(readDirectoryTree(project)).filter(([name]) => /^\.(?!git\/)|^\.git\/info\//.test(name));

/** The main checkout is connected to every harness. The second worktree has only the files of the driver's. */
export async function createScenario(driver) {
  let initialConfiguration;
  async function createFixture() {
    const heed = await createRepoFixture();
    for (const [name, text] of Object.entries(USER_FILES)) writeTestFile(join(heed.project, name), text);
    initialConfiguration = readConfiguration(heed.project);
    return heed;
  }
  const machine = await createHarnessMachine([driver], { createFixture });
  for (const name of listOtherHarnesses(driver))
    expect(await machine.heed.run(['connect', name, '--yes'])).toMatchObject({ status: 0 });
  return { ...machine, driver, initialConfiguration };
}

export async function expectSkillAndToolsOnce({ model, first, sibling }) {
  for (const { sessionId } of [first, sibling]) {
    const { body } = model.lastRequests.get(sessionId);
    const request = JSON.stringify(body);
    // Codex lists a skill by its name and path, and the others by its description.
    expect(request.match(/- heed: \(file:|Use whenever you would sleep, poll or re-check/g)).toHaveLength(1);
    // A second MCP server would offer the tool under another prefix.
    expect([...new Set(request.match(/(?<="name":")watch_end|heed[\w.-]*watch_end/g))]).toHaveLength(1);
  }
}

/** Another harness's hook would register the conversation under that harness's name. */
export async function expectOnlyOwnHooks({ heed, driver, first, second, sibling }) {
  const records = new Conversations(new Home(heed.home), []).list();
  expect(records.map(({ harness, session }) => `${harness} ${session}`).toSorted()).toEqual(
    [first, second, sibling].map(({ sessionId }) => `${driver.name} ${sessionId}`).toSorted(),
  );
}

export async function expectDoctorToReportEachLink({ heed, env, driver, sibling }) {
  const [output] = await sibling.runTurn({ shell: 'heed doctor --wake' });
  expect(output).toMatch(/^ok +conversation .*\(this one\)/m);
  expect(output).toMatch(/^unknown +wake .*in another terminal/m);
  // The other harnesses are not connected in this worktree.
  expect(output).not.toMatch(new RegExp(`^fault +(?!${listOtherHarnesses(driver).join('|')})\\S`, 'm'));
  expect(sibling.readInputs()).not.toContain('It needs no action');

  const { checks } = await heed.json(['doctor', '--wake'], { cwd: sibling.cwd, env });
  const getStates = (name) => checks.filter((check) => check.name === name).map(({ state }) => state);
  expect([driver.name, 'conversation', 'wake'].map(getStates)).toEqual(
    [1, 3, 6].map((count) => Array(count).fill('ok')),
  );
  await expect.poll(sibling.readInputs).toContain('It needs no action');
  await sibling.waitUntilIdle();
}

export async function expectDisconnectToRestoreFiles({ heed, initialConfiguration }) {
  expect(readConfiguration(heed.project)).not.toEqual(initialConfiguration);
  for (const name of HARNESS_NAMES) expect(await heed.run(['disconnect', name, '--yes'])).toMatchObject({ status: 0 });
  expect(readConfiguration(heed.project)).toEqual(initialConfiguration);
}
