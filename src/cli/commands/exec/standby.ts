import { spawn, type ChildProcess } from 'node:child_process';
import { getBuiltFilePath } from '../../../core/installation.ts';
import type { PipeDescriptors } from './output-pipe.ts';
import type { SupervisorCheckpoint, SupervisorSpec } from './supervisor-state.ts';

const CHECKPOINT_VARIABLE = 'HEED_SUPERVISOR_CHECKPOINT';
/** Keeps the last line of its input, and at the end of input replaces itself with its arguments. */
const STANDBY_SCRIPT = `trap '' HUP INT TERM; while read -r line; do export ${CHECKPOINT_VARIABLE}="$line"; done; exec "$@"`;

/** Where a replacement supervisor finds the output pipe. */
export const INHERITED_DESCRIPTORS: PipeDescriptors = [3, 4, 5];

export function buildSupervisorArgs(spec: SupervisorSpec, argv: string[]): string[] {
  return [getBuiltFilePath('heed.cjs'), 'supervise', '--', JSON.stringify(spec), ...argv];
}

/** Returns the checkpoint if this process replaces a supervisor, and hides it from the command. */
export function takeCheckpoint(): SupervisorCheckpoint | undefined {
  const text = process.env[CHECKPOINT_VARIABLE];
  Reflect.deleteProperty(process.env, CHECKPOINT_VARIABLE);
  return text ? (JSON.parse(text) as SupervisorCheckpoint) : undefined;
}

/**
 * A shell that becomes a new supervisor if this one is killed. It keeps the output pipe open in the meantime, since
 * the command would get SIGPIPE from a pipe with no reader.
 */
export class Standby implements Disposable {
  readonly #shell: ChildProcess;

  constructor(spec: SupervisorSpec, argv: string[], descriptors: PipeDescriptors, checkpoint: SupervisorCheckpoint) {
    const args = ['-c', STANDBY_SCRIPT, 'sh', process.execPath, ...buildSupervisorArgs(spec, argv)];
    this.#shell = spawn('/bin/sh', args, {
      stdio: ['pipe', 'ignore', 'inherit', ...descriptors],
      env: { ...process.env, [CHECKPOINT_VARIABLE]: JSON.stringify(checkpoint) },
    });
    // The command does not depend on the standby while this process lives.
    for (const emitter of [this.#shell, this.#shell.stdin]) emitter?.on('error', () => undefined);
  }

  get pid(): number | undefined {
    return this.#shell.pid;
  }

  saveCheckpoint(checkpoint: SupervisorCheckpoint): void {
    this.#shell.stdin?.write(`${JSON.stringify(checkpoint)}\n`);
  }

  [Symbol.dispose](): void {
    this.#shell.kill('SIGKILL');
  }
}
