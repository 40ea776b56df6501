import { readFileSync } from 'node:fs';
import type { ProcessGrant } from '../../contract/local-grants.ts';
import type { ProcessStatus } from '../../contract/local-probe.ts';
import { HAS_PROCFS, readPidNamespaceId, readProcess, type ProcessInfo } from '../../core/process-info.ts';
import { isProcessRunning } from '../../core/processes.ts';

let cachedHostIdentity: { bootId: string; namespace: string } | undefined;

/** Linux counts a start time from boot. `ps` gives an absolute time, which needs no boot id. */
function getHostIdentity(): { bootId: string; namespace: string } {
  return (cachedHostIdentity ??= {
    bootId: HAS_PROCFS ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').slice(0, 8) : '',
    namespace: readPidNamespaceId(),
  });
}

/** Watches store this value, so its format must not change. */
export function formatProcessIdentity({ startTime }: ProcessInfo): string {
  const { bootId, namespace } = getHostIdentity();
  return [startTime, bootId, namespace].filter(Boolean).join('.');
}

export function readProcessStatus({ pid, identity }: ProcessGrant): ProcessStatus {
  const [startTime, bootId = '', namespace = ''] = identity.split('.');
  const host = getHostIdentity();
  if (bootId !== host.bootId) return { state: 'rebooted' };
  if (namespace !== host.namespace) return { state: 'unknown' };
  const info = readProcess(pid);
  // A mount of /proc with `hidepid` omits other users' processes.
  if (!info) return { state: isProcessRunning(pid) ? 'unknown' : 'exited' };
  return info.hasExited || info.startTime !== startTime ? { state: 'exited' } : { state: 'running', name: info.name };
}
