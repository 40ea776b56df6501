import { readdirSync, readFileSync } from 'node:fs';

const readNullSeparated = (pid, name) => readFileSync(`/proc/${pid}/${name}`, 'utf8').split('\0');

function describeProcess(pid, home) {
  const [program, ...args] = readNullSeparated(pid, 'cmdline');
  const entryIndex = args.findIndex((arg) => arg.endsWith('/heed.cjs'));
  if (!program.endsWith('node') || entryIndex < 0) return undefined;
  const [command, , hookRole] = args.slice(entryIndex + 1);
  if (command !== 'hook' && command !== 'serve') return undefined;
  if (!readNullSeparated(pid, 'environ').includes(`HEED_HOME=${home}`)) return undefined;
  return { pid, role: command === 'hook' ? hookRole : 'daemon' };
}

/** Lists the daemon and the hook processes of `home`. Other tests in the PID namespace have other homes. */
export function listHeedProcesses(home) {
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
  return pids.flatMap((pid) => {
    try {
      return describeProcess(pid, home) ?? [];
    } catch {
      // The process has exited.
      return [];
    }
  });
}
