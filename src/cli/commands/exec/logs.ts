import { statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { WaitRetrier } from '../../../client/outage.ts';
import { selectNamedExecution } from '../../../contract/command-selection.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { isFileNotFoundError } from '../../../core/errors.ts';
import { readFileChunks } from '../../../fs/file-chunks.ts';
import { printResult, type CommonOptions } from '../../terminal/output.ts';
import { reportOutage } from '../../terminal/report-outage.ts';
import { findExecutions } from './find-executions.ts';

export interface LogsOptions extends CommonOptions {
  follow?: boolean;
}

const POLL_INTERVAL_MS = 100;

/** Yields the log at `path`, and each file that replaces it, until it has been read once after `isEnded` is true. */
async function* readLog(path: string, isEnded: () => boolean): AsyncGenerator<Buffer> {
  for (;;) {
    await using file = await open(path);
    for (let position = 0; ; await sleep(POLL_INTERVAL_MS)) {
      // Read before the size, so that the last output of the command or of this file is included.
      const isLastRead = isEnded();
      const currentInode = statSync(path, { throwIfNoEntry: false })?.ino;
      const { size, ino } = await file.stat();
      for await (const chunk of readFileChunks(file.fd, position, size)) yield Buffer.from(chunk);
      position = size;
      if (currentInode !== undefined && currentInode !== ino) break;
      if (isLastRead) return;
    }
  }
}

async function waitForEnd(call: Call, run: string, signal: AbortSignal): Promise<void> {
  const retrier = new WaitRetrier({ timeoutMs: Infinity, signal, onOutage: reportOutage });
  const getExecution = (timeout: AbortSignal) => call('command.get', { run, wait_ms: retrier.pollMs }, timeout);
  while ((await retrier.retry(getExecution)).phase === 'running');
}

export async function printLog(
  call: Call,
  name: string,
  session: string | undefined,
  options: LogsOptions,
): Promise<void> {
  const { run, log } = selectNamedExecution(await findExecutions(call, name), session);
  const controller = new AbortController();
  let isEnded = !options.follow;
  const copyLog = async (): Promise<void> => {
    const chunks = readLog(log, () => isEnded);
    if (!options.json) return pipeline(chunks, process.stdout, { end: false });
    return printResult(options, { run, log, text: Buffer.concat(await Array.fromAsync(chunks)).toString() }, '');
  };
  try {
    const end = options.follow ? waitForEnd(call, run, controller.signal) : undefined;
    await Promise.all([copyLog(), end?.finally(() => (isEnded = true))]);
  } catch (error) {
    if (!isFileNotFoundError(error)) throw error;
    throw new Refusal('not_found', `The log of ${run}, ${log}, has been deleted or is on another machine.`);
  } finally {
    controller.abort();
  }
}
