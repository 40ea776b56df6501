// Times every CLI command, each as a process. An entry's label is the start of the command line. Its function performs
// untimed setup, and returns the expected pattern of the output and the remaining arguments.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { buildProgram } from '../../src/cli/program.ts';
import { CLI_PATH } from '../daemon.js';
import { buildAdminCommands, buildProcedureCommands, buildWatchCommands } from './command-lines.js';
import { assertCoverage, timeCalls } from './timing.js';

const SAMPLE_COUNT = 3;
const READS_NO_STORE = 'it does not read the store';
const COPIES_STORE = 'it copies the whole store';

const EXCLUDED_COMMANDS = {
  serve: 'the start on the large store is reported separately',
  stop: 'the other calls need the daemon',
  mcp: 'its tools are timed',
  hook: 'each hook is timed as the harness runs it',
  supervise: 'exec starts it',
  hub: 'it opens a browser; the hub group times the pages',
  login: 'it needs a shared daemon',
  'passphrase change': 'it needs a terminal; its operation is timed',
  'passphrase reset': 'it needs a terminal; its operation is timed',
  'flow edit': 'it opens an editor; its operations are timed',
  'notify set': 'it sends a request to the URL',
  'service install': "it changes the user's service manager",
  'service uninstall': "it changes the user's service manager",
  backup: COPIES_STORE,
  restore: COPIES_STORE,
  migrate: COPIES_STORE,
  completion: READS_NO_STORE,
  'flow new': READS_NO_STORE,
  'flow validate': READS_NO_STORE,
  'flow run check': READS_NO_STORE,
  'template new': READS_NO_STORE,
  'template test': READS_NO_STORE,
};

/** Lists the commands that have no subcommands, such as `flow run next`. */
const listCommandNames = (parent) =>
  parent.commands.flatMap((command) =>
    command.commands.length > 0 ? listCommandNames(command).map((name) => `${command.name()} ${name}`) : command.name(),
  );

export async function timeCommands(store) {
  const { project, env, operatorToken } = store;
  const calls = { ...buildWatchCommands(store), ...buildProcedureCommands(store), ...buildAdminCommands(store) };
  // `watch TEMPLATE` is the only command that has both subcommands and an action.
  const names = [...listCommandNames(await buildProgram()), 'watch'];
  const timedNames = Object.keys(calls).map((label) => names.find((name) => `${label} `.startsWith(`${name} `)));
  assertCoverage(names, timedNames, EXCLUDED_COMMANDS);
  const runCommand = (label, [expected, args = [], { asOperator, mayFail, cwd = project, input = '' } = {}]) => {
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [CLI_PATH, ...label.split(' '), ...args, ...(asOperator ? ['--token-stdin'] : [])],
      { cwd, env, input: asOperator ? `${operatorToken}\n${input}` : input, encoding: 'utf8', maxBuffer: Infinity },
    );
    assert(status === 0 || (mayFail && status === 1), stderr);
    assert.match(stdout, expected);
  };
  return timeCalls('heed ', calls, runCommand, SAMPLE_COUNT);
}
