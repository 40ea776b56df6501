import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildProgram } from '../../src/cli/program.ts';
import { operations } from '../../src/contract/operations/index.ts';
import { REFUSAL_STATUS } from '../../src/contract/refusal.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { listenOnLoopback } from '../support/listen.ts';
import {
  extractCodeBlocks,
  extractCommands,
  runCodeBlock,
  MANUAL_PAGES,
  REPOSITORY_ROOT,
  createShell,
  readPage,
} from '../support/manual.ts';
import { createGithubCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createTestDaemon } from '../support/test-daemon.ts';
import { buildTestManifest } from '../support/templates.ts';
import { FAKE_GITHUB_TOKEN } from '../support/web-fixtures.ts';

const getHeadingAnchor = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

const program = await buildProgram();

/** Returns the unknown subcommands and flags in `line`. Template flags are covered by the tests that run them. */
function findUnknownArguments(line) {
  const words = line.split(' -- ')[0].split(/\s+/).slice(1);
  let command = program;
  for (;;) {
    const subcommand = command.commands.find((child) => child.name() === words[0]);
    if (!subcommand) break;
    command = subcommand;
    words.shift();
  }
  if (command.name() === 'watch') return [];
  if (command.commands.length > 0 && command.registeredArguments.length === 0 && /^[a-z]/.test(words[0] ?? ''))
    return [words[0]];
  const flags = ['--help', ...command.options.map(({ long }) => long)];
  return words.map((word) => /^\[?(--[\w-]+)/.exec(word)?.[1]).filter((flag) => flag && !flags.includes(flag));
}

describe.each(MANUAL_PAGES)('%s', (page) => {
  it('names only commands and flags that exist', () => {
    expect(
      extractCommands(page).flatMap((line) => findUnknownArguments(line).map((word) => `${word} in ${line}`)),
    ).toEqual([]);
  });

  it('links only to files and headings that exist', () => {
    const links = [...readPage(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]+))?\)/g)];
    const brokenLinks = links.filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(join(REPOSITORY_ROOT, target))) return true;
      return (
        anchor &&
        ![...readPage(target).matchAll(/^#+ (.*)/gm)].some(([, heading]) => getHeadingAnchor(heading) === anchor)
      );
    });
    expect(brokenLinks.map(([link]) => link)).toEqual([]);
  });
});

it('detects an unknown command or flag', () => {
  expect(['heed flow fly', 'heed flow list --wings'].map(findUnknownArguments)).toEqual([['fly'], ['--wings']]);
});

it('links to every page from the README', () => {
  expect(MANUAL_PAGES.slice(1).filter((page) => !readPage('README.md').includes(`](${page})`))).toEqual([]);
});

it('lists every operation and refusal code in the reference', () => {
  const documentedNames = [];
  // The reference abbreviates `a.b`, `a.c` as `a.b`, `.c`.
  let lastPrefix;
  for (const [, prefix, suffix] of readPage('docs/reference.md').matchAll(/`(\w*)([.\w]*)`/g)) {
    if (prefix) lastPrefix = prefix;
    documentedNames.push(lastPrefix + suffix);
  }
  const expectedNames = [...Object.keys(operations), ...Object.keys(REFUSAL_STATUS)];
  expect(expectedNames.filter((name) => !documentedNames.includes(name))).toEqual([]);
});

const openPort = async () => String(await listenOnLoopback(createServer((socket) => socket.resume())));

/** A project on the GitHub mock. `runAsOperator` supplies a token where the manual prompts for a passphrase. */
async function createManualFixture() {
  const heed = await createGithubCliFixture(['--test-command', 'true']);
  const shell = createShell(heed);
  const runAsOperator = (line) => shell(`${line} --token-stdin`, heed.operator_token);
  for (const [name, output] of Object.entries({ make: 'made', gh: FAKE_GITHUB_TOKEN }))
    writeTestFile(join(heed.baseDirectory, 'bin', name), `#!/bin/sh\necho ${output}`);
  await shell(`chmod +x ../bin/*`);
  heed.github.addCheckRun('test', 'success');
  return { ...heed, shell, runAsOperator };
}

describe("the manual's examples", () => {
  it("run the README's commands", async () => {
    const { shell, project } = await createManualFixture();
    writeTestFile(join(project, 'build.log'), 'DONE\n');
    const outputs = await runCodeBlock(shell, 'README.md', 1, {
      'heed init': (line) => shell(`${line} --yes`),
      'heed connect': (line) => shell(`mkdir ~/.codex && ${line} --yes`),
      'heed watch port': async (line) => shell(line.replace('3000', await openPort())),
    });
    expect(outputs.slice(1)).toEqual(
      ['.codex/hooks.json', '> made', 'passed', 'is open', 'DONE', 'due in 20m', '## 1. Pass the tests'].map((text) =>
        expect.stringContaining(text),
      ),
    );
  });

  it('advance a run', async () => {
    const { shell } = await createManualFixture();
    expect((await runCodeBlock(shell, 'docs/runs.md', 0)).at(-1)).toContain('## 3. Get a review');
  });

  it('emit an event and wait for it', async () => {
    const { shell } = await createManualFixture();
    expect((await runCodeBlock(shell, 'docs/events.md', 0)).at(-1)).toContain('{"migration":7}');
  });

  it('register an event trigger', async () => {
    const params = { branch: { type: 'string', max_bytes: 64 } };
    const manifest = JSON.stringify(
      buildTestManifest({ ...JSON.parse(extractCodeBlocks('docs/events.md', 'json')[0]), params }),
    );
    expect(await (await createTestDaemon()).operator('package.register', { manifest, script: '' })).toMatchObject({
      version: 1,
    });
  });

  it('watch CI and a pull request on GitHub', async () => {
    const { shell, runAsOperator } = await createManualFixture();
    const outputs = await runCodeBlock(shell, 'docs/forges.md', 0, { 'heed credential': runAsOperator });
    expect(outputs.slice(1)).toEqual([expect.stringContaining('passed'), expect.stringContaining('is open')]);
  });

  it('create, register and use a template', async () => {
    const { shell, runAsOperator, project } = await createManualFixture();
    const page = 'docs/templates.md';
    const outputs = await runCodeBlock(shell, page, 0, {
      async 'heed template new'(line) {
        await shell(line);
        writeTestFile(join(project, 'big-file/manifest.json'), extractCodeBlocks(page, 'json')[0]);
        writeTestFile(join(project, 'big-file/script.js'), extractCodeBlocks(page, 'js')[0]);
        writeTestFile(join(project, 'big-file/test.json'), extractCodeBlocks(page, 'json')[1]);
      },
      'heed template register': runAsOperator,
    });
    expect(outputs.at(-1)).toContain('fs.stat');
    writeTestFile(join(project, 'build.log'), 'x'.repeat(1001));
    expect(await shell('heed watch big-file build.log --bytes 1000 --wait')).toContain('It has 1001 bytes');
  });

  it('import a runbook and run it', async () => {
    const { shell, runAsOperator, project } = await createManualFixture();
    const page = 'docs/procedures.md';
    writeTestFile(join(project, 'docs/deploy.md'), extractCodeBlocks(page, 'markdown')[0]);
    const [markdown, , firstStep] = await runCodeBlock(shell, page, 0, {
      async 'heed flow import docs/deploy.md --scope'(line) {
        await expect(shell(line)).rejects.toThrow('heed allow --tool npm');
        await runAsOperator('heed allow --tool npm');
        const id = /heed approve (\w+)/.exec(await shell(line))[1];
        expect(await runAsOperator(`heed tray ${id}`)).toContain("Step 2: Heed's defaults stand for When");
        await runAsOperator(`heed approve ${id}`);
        expect(await shell(line)).toContain('already has this content');
      },
    });
    expect(markdown).toContain('- **Suggested proof:** `npm test` passes');
    expect(firstStep).toContain('the command npm test exits with 0');
  });

  it('propose, edit and project a procedure', async () => {
    const { shell, runAsOperator, project } = await createManualFixture();
    await runCodeBlock(shell, 'docs/procedures.md', 1, {
      'heed flow list': () => shell('heed flow list pull --scope project'),
      async 'heed flow propose'(line) {
        await shell('heed flow validate -', extractCodeBlocks('docs/authoring.md', 'yaml')[0]);
        writeTestFile(
          join(project, 'flow_rotate_the_keys.md'),
          /^````markdown\n(.*?)^````/ms.exec(readPage('docs/authoring.md'))[1],
        );
        await runAsOperator(`heed approve ${JSON.parse(await shell(`${line} --json`)).proposal_id}`);
      },
      'heed flow edit': (line) => shell(`EDITOR="sed -i.old 's/^# ./&x/'" ${line}`),
    });
    expect(readFileSync(join(project, 'AGENTS.md'), 'utf8')).toContain('Rotate the keys');
  });

  it('wait through the typed client', async () => {
    const heed = await createInProcessCliFixture();
    symlinkSync(REPOSITORY_ROOT, join(createDirectory(heed.project, 'node_modules'), 'heed'));
    const program = extractCodeBlocks('docs/harnesses.md', 'js')[0].replace('3000', await openPort());
    const command = writeTestFile(
      join(heed.project, 'use.mjs'),
      `${program}console.log(status, items.length, flows.length);`,
    );
    expect((await heed.run([], { command })).stdout).toBe('done 1 0\n');
  });
});
