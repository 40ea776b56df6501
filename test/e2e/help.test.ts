import { execFileSync } from 'node:child_process';
import { Help } from 'commander';
import { expect, it } from 'vitest';
import { formatExamples } from '../../src/cli/examples.ts';
import { buildProgram } from '../../src/cli/program.ts';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';

const program = await buildProgram();

it("has an example in the help of every command, using only that command's flags", () => {
  const listLeafCommands = (command) =>
    command.commands.length === 0
      ? [command]
      : command
          .createHelp()
          .visibleCommands(command)
          .filter((child) => child.name() !== 'help')
          .flatMap(listLeafCommands);
  for (const leaf of listLeafCommands(program)) {
    const unknownFlags = formatExamples(leaf)
      .match(/ --[\w-]+/g)
      ?.filter((flag) => !leaf.options.some(({ long }) => ` ${long}` === flag));
    expect(formatExamples(leaf)).toContain(` ${leaf.name()}`);
    expect(unknownFlags ?? []).toEqual([]);
  }
});

it('lists every command under a task, on one line of at most 80 columns', () => {
  const names = new Help().visibleCommands(program).map((command) => command.name());
  const groups = program.helpInformation().split('Options:')[1].trim().split('\n\n').slice(1);
  const lines = groups.flatMap((group) => group.split('\n').slice(1));
  expect(
    groups.filter((group) => group.startsWith('Commands:')),
    'Add it to src/cli/command-groups.ts',
  ).toEqual([]);
  expect(lines.map((line) => /^ {2}(\S+)/.exec(line)?.[1]).toSorted()).toEqual(names.toSorted());
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
});

it('completes commands, flags and ids in bash', async () => {
  const { run, project, env } = await createInitializedCliFixture();
  const script = `heed() { '${process.execPath}' '${getBuiltFilePath('heed.cjs')}' "$@"; }\n${(await run(['completion', 'bash'])).stdout}`;
  const getCompletions = (...words) =>
    execFileSync(
      'bash',
      [
        '-c',
        `${script}COMP_WORDS=(heed ${words.join(' ')}); COMP_CWORD=${words.length}; _heed; echo "\${COMPREPLY[@]}"`,
      ],
      { cwd: project, env, encoding: 'utf8' },
    ).trim();
  expect(getCompletions('doc')).toBe('doctor');
  expect(getCompletions('flow', 'project', '--che')).toBe('--check');
  expect(getCompletions('flow', 'run', 'start', 'flow_sh')).toBe('flow_ship_pr');
});
