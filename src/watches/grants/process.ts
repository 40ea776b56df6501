import { readFileSync } from 'node:fs';
import type { Manifest } from '../../contract/manifest.ts';
import { createFieldError } from '../../contract/refusal.ts';
import {
  HAS_PROCFS,
  listPids,
  readPidNamespaceId,
  readProcess,
  skipIfInvisible,
  type ProcessInfo,
} from '../../core/process-info.ts';
import { isProcessRunning } from '../../core/processes.ts';
import { formatProcessIdentity } from '../../host/local/process-identity.ts';
import { diffLines, type GrantModule } from './grant-module.ts';

const EXEC_HINT = 'To wait for a command in a sandbox or a container, start it with: heed exec --watch -- COMMAND';

export const describeProcessGrant = ({ process }: Manifest): string[] =>
  process?.exit ? ['whether the one process chosen by pid is running, and its name'] : [];

const listLines = (manifest: Manifest): string[] =>
  describeProcessGrant(manifest).map((line) => `process.exit: ${line}`);

/** Returns the numbers in `field` of a process's status file. */
function readStatusField(pid: number, field: 'NSpid' | 'Tgid'): number[] {
  const status = (HAS_PROCFS && skipIfInvisible(() => readFileSync(`/proc/${pid}/status`, 'utf8'))) || '';
  return new RegExp(`^${field}:\\t(.*)$`, 'm').exec(status)?.[1]?.split('\t').map(Number) ?? [];
}

/** Returns the daemon's pid for a process of this user that has `innerPid` in a nested pid namespace. */
function findNestedProcess(innerPid: number): number | undefined {
  const ownNamespace = readPidNamespaceId();
  if (!ownNamespace) return undefined;
  return listPids().find(
    (pid) =>
      pid !== innerPid &&
      !['', ownNamespace].includes(readPidNamespaceId(pid)) &&
      readStatusField(pid, 'NSpid').at(-1) === innerPid,
  );
}

/** `callerNamespace` is empty if the client did not report one, as the Hub cannot. */
function requireProcess(pid: number, callerNamespace: string): ProcessInfo {
  const createError = (message: string) => createFieldError('pid', message);
  if (callerNamespace && callerNamespace !== readPidNamespaceId())
    throw createError(
      `This command runs in another pid namespace than Heed's daemon, so pid ${pid} does not name the same process for both. ${EXEC_HINT}`,
    );
  // An MCP server runs outside the sandbox in which its agent's shell printed the pid.
  const outerPid = findNestedProcess(pid);
  if (outerPid)
    throw createError(
      `${pid} is the pid of a process inside a sandbox or a container, which has another pid namespace. Outside it, that process has pid ${outerPid}.`,
    );
  const info = readProcess(pid);
  if (!info && isProcessRunning(pid)) throw createError(`Process ${pid} is hidden from the user of Heed's daemon.`);
  if (!info) throw createError(`No process has pid ${pid}. It has already exited, or the pid is wrong.`);
  if (info.isKernelThread || pid === 1)
    throw createError(`Pid ${pid} belongs to the system, so it may come from another pid namespace. ${EXEC_HINT}`);
  const [threadGroupId = pid] = readStatusField(pid, 'Tgid');
  if (threadGroupId !== pid) throw createError(`${pid} is the id of a thread. Its process has pid ${threadGroupId}.`);
  return info;
}

export const processModule: GrantModule = {
  section: 'grants',
  describe: listLines,
  diff: (previous, next) => diffLines(previous, next, listLines),
  plan: ({ process }, { bound: { values } }) =>
    process?.exit ? { process: { pid: Number(values['pid']), identity: String(values['identity']) } } : {},
  async validate({ process }, { bound: { values } }) {
    if (!process?.exit) return undefined;
    const { pid, namespace } = values;
    const identity = formatProcessIdentity(requireProcess(Number(pid), String(namespace ?? '')));
    // The namespace is cleared so that a watch has the same id from every client.
    return { identity, ...(namespace !== undefined && { namespace: '' }) };
  },
};
