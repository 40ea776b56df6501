import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSandboxRefusal, isWriteDenied, WRITE_HINT } from '../../../../client/sandbox.ts';
import type { CommandPlan } from '../../../../procedures/change/command-plan.ts';
import { createVerificationError } from '../../../../contract/verification-error.ts';
import { getErrorMessage } from '../../../../core/errors.ts';
import { escapeLine } from '../../../../core/text.ts';
import type { CommandResult } from '../../../../procedures/change/command-result.ts';
import { formatCommandLine } from '../../../../procedures/format/bundle.ts';
import { interceptStopSignals } from '../../../stop-signals.ts';
import { printToStderr } from '../../../terminal/output.ts';
import { openFifo, OutputPipe } from '../../exec/output-pipe.ts';
import { terminateGroup } from '../../exec/process-group.ts';
import { spawnCommand } from '../../exec/spawn-command.ts';

const TAIL_LENGTH = 4096;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** These launchers exit with an ordinary status if the test runner is missing or was killed. */
const INTERRUPTION_PATTERNS = {
  not_started:
    /^(g?make(\[\d+\])?: \*\*\* (.*Error 12[67]$|No rule to make target|No targets specified)|npm (error|ERR!) (Missing script|enoent Could not read package\.json)|\S*python[\d.]*: No module named |error: (no such command|could not find `Cargo\.toml`)|go: .*go\.mod file not found)/m,
  killed: /^g?make(\[\d+\])?: \*\*\* .*(Killed|Terminated|Error 1(37|43))$/m,
};

export function findTemporaryDirectory(...fallbacks: string[]): string {
  const directory = [tmpdir(), '/tmp', ...fallbacks].find((path) => existsSync(path) && !isWriteDenied(path));
  if (directory) return directory;
  throw createSandboxRefusal(
    'not_permitted',
    `The tests were not run, because they need a writable temporary directory. ${WRITE_HINT}`,
  );
}

/** A command with a timeout leads its own process group, so that its children end with it. */
async function runProcess([program = '', ...args]: string[], cwd: string, outputFds: number[], timeoutMs?: number) {
  const detached = timeoutMs !== undefined;
  const { pid, exit } = await spawnCommand(program, args, { cwd, stdio: ['ignore', ...outputFds], detached }).catch(
    (error: unknown) => {
      throw createVerificationError(`${program} could not be started in ${cwd}: ${getErrorMessage(error)}.`);
    },
  );
  if (!detached || !pid) return { ...(await exit), isTimedOut: false };

  using resources = new DisposableStack();
  let termination: Promise<unknown> | undefined;
  let isTimedOut = false;
  const terminate = (signal: NodeJS.Signals): void => {
    termination ??= terminateGroup(pid, signal);
  };
  const handleTimeout = (): void => {
    isTimedOut = true;
    terminate('SIGTERM');
  };
  resources.use(setTimeout(handleTimeout, Math.min(timeoutMs, MAX_TIMER_MS)));
  resources.use(interceptStopSignals(terminate));
  const exitStatus = await exit;
  await termination;
  // A command that handles the signal can exit with any status.
  return { status: termination ? null : exitStatus.status, isTimedOut };
}

/** Runs the command in `root`, and copies its stdout to `output`. Returns at its exit, whatever it leaves running. */
export async function runCheckCommand(
  { command, cwd, timeout_ms, expect }: CommandPlan,
  root: string,
  output: NodeJS.WriteStream,
): Promise<CommandResult & { output_hash: string }> {
  const directory = join(root, cwd);
  printToStderr(`$ ${escapeLine(formatCommandLine(command))}  # in ${escapeLine(directory)}`);
  const hash = createHash('sha256');
  let errorTail = '';
  const pipeDirectory = findTemporaryDirectory(root);
  const openPipeTo = (stream: NodeJS.WriteStream, onChunk?: (chunk: Buffer) => void) =>
    new OutputPipe(openFifo(pipeDirectory), (chunk) => {
      hash.update(chunk);
      onChunk?.(chunk);
      // A reader that has closed `stream` must not stop the tests.
      return new Promise((resolve) => stream.write(chunk, () => resolve()));
    });
  const appendErrorTail = (chunk: Buffer): void => {
    errorTail = (errorTail + chunk.subarray(-TAIL_LENGTH).toString()).slice(-TAIL_LENGTH);
  };
  const pipes = [openPipeTo(output), openPipeTo(process.stderr, appendErrorTail)];
  const outputFds = pipes.map((pipe) => pipe.commandFd);
  const { status, isTimedOut } = await runProcess(command, directory, outputFds, timeout_ms).finally(() =>
    Promise.all(pipes.map((pipe) => pipe.close())),
  );
  const reportedInterruption = (['not_started', 'killed'] as const).find(
    (name) => expect === 'failure' && status !== 0 && INTERRUPTION_PATTERNS[name].test(errorTail),
  );
  const interruption = isTimedOut ? 'timeout' : status === null ? 'killed' : reportedInterruption;
  return { exit_code: status ?? 128, interruption, output_hash: hash.digest('hex') };
}
