import { join } from 'node:path';
import type { Connection } from '../../../client/connection.ts';
import type { WaitRetrier } from '../../../client/outage.ts';
import { findCheckoutRoot } from '../../../client/project.ts';
import { findTemplate, setWatch, type SetWatchResult } from '../../../client/set-watch.ts';
import { buildCommandWatchParams, COMMAND_TEMPLATE } from '../../../contract/command-watch.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { generateId } from '../../../core/digest.ts';
import { redactSecrets } from '../../../core/secret-patterns.ts';
import { truncateText } from '../../../core/text.ts';
import { runSetupStep } from '../../setup-step.ts';
import type { ExecOptions } from './exec.ts';
import { createLogDirectory } from './log-directory.ts';

const MAX_COMMAND_LINE_LENGTH = 1000;
const END_WATCH_TIMEOUT_MS = 1000;

interface ExecutionRequest {
  name: string;
  directory: string;
  commandLine: string;
  options: ExecOptions;
}

interface RegisteredExecution {
  run: string;
  logPath: string;
  watch: SetWatchResult | undefined;
  /** An earlier execution of the name is running in this worktree. */
  isNameRunning: boolean;
}

async function setExecutionWatch(call: Call, run: string, request: ExecutionRequest): Promise<SetWatchResult> {
  const { name, directory, options } = request;
  const template = await findTemplate(call, COMMAND_TEMPLATE);
  const { worktree } = await call('command.resolve', { name, worktree: findCheckoutRoot(directory) });
  // The values are already bound, and the resolver would look for an execution that is not recorded yet.
  return setWatch(
    call,
    { ...template, bundled: false },
    {
      params: buildCommandWatchParams(template.params, { name, worktree, run }),
      workingDirectory: directory,
      lifetime: options.for,
      note: options.note,
      session: options.session,
    },
  );
}

/** Sets the watch and then records the execution, so that a refused watch changes nothing. `retrier` bounds each step. */
export async function registerExecution(
  connection: Connection,
  call: Call,
  retrier: WaitRetrier | undefined,
  request: ExecutionRequest,
): Promise<RegisteredExecution> {
  const { name, directory, commandLine, options } = request;
  const runStep = <T>(step: (call: Call) => Promise<T>): Promise<T> =>
    runSetupStep(call, retrier, step, 'The command was not started.');
  const run = generateId('run', 12);
  const logPath = join(
    await runStep((stepCall) => createLogDirectory(connection, stepCall, directory)),
    `${name.replace(/[^\w-]+/g, '-').slice(0, 40)}.${run}.log`.replace(/^-/, ''),
  );
  const watch =
    options.watch || options.wait ? await runStep((stepCall) => setExecutionWatch(stepCall, run, request)) : undefined;
  try {
    const { replaced } = await runStep((stepCall) =>
      stepCall('command.start', {
        name,
        run,
        log: logPath,
        worktree: findCheckoutRoot(directory),
        directory,
        command_line: truncateText(redactSecrets(commandLine), MAX_COMMAND_LINE_LENGTH),
        retry_flow_id: options.retryEvery ? watch?.flow_id : undefined,
      }),
    );
    return { run, logPath, watch, isNameRunning: replaced };
  } catch (error) {
    if (!watch) throw error;
    const endRequest = { flow_id: watch.flow_id, session: options.session };
    await call('flow.instance.end', endRequest, AbortSignal.timeout(END_WATCH_TIMEOUT_MS)).catch(() => undefined);
    throw error;
  }
}
