import { spawnSync } from 'node:child_process';
import { statfsSync } from 'node:fs';
import type { Connection } from '../../../client/connection.ts';
import { LAUNCHER_FILE, type DaemonInfo, type Home } from '../../../client/home.ts';
import { hasLostInstallation } from '../../../client/replacement.ts';
import { listOverdueReports } from '../../../client/report-wait.ts';
import { getErrorMessage, skipIfFileMissing } from '../../../core/errors.ts';
import { findInstallationError } from '../../../core/installation.ts';
import { formatCount } from '../../../core/text.ts';
import { readSavedEnvironment } from '../../../daemon/saved-environment.ts';
import { HOOK_FILTER_SCRIPT, getLauncherPath } from '../../../harnesses/launcher.ts';
import {
  createFaultFinding,
  createNoteFinding,
  createOkFinding,
  type Finding,
} from '../../../harnesses/health/finding.ts';

const MIN_FREE_BYTES = 1024 * 1024;

function checkProgram(name: string, program: string, hint: string): Finding {
  const { status, stdout } = spawnSync(program, ['--version'], { encoding: 'utf8', timeout: 10_000 });
  return status === 0
    ? createOkFinding(name, stdout.trim())
    : createFaultFinding(name, `${program} does not run. ${hint}`);
}

export function checkGit(): Finding {
  const finding = checkProgram('git', 'git', 'Install it.');
  const [major = Infinity, minor = 0] = /\d+\.\d+/.exec(finding.detail)?.[0].split('.').map(Number) ?? [];
  return major * 1000 + minor < 2033
    ? createFaultFinding('git', `${finding.detail} is too old. Install 2.33 or newer.`)
    : finding;
}

/** `previousDaemon` is the daemon that was registered before this command connected, which can replace it. */
export function checkInstallation({ home, remoteUrl }: Connection, previousDaemon: DaemonInfo | undefined): Finding[] {
  const installationError = findInstallationError();
  if (installationError) return [createFaultFinding('install', installationError)];
  if (remoteUrl || !previousDaemon || !hasLostInstallation(previousDaemon)) return [];
  const cause = `The daemon's installation at ${previousDaemon.build?.directory} was removed or replaced.`;
  return home.readDaemonInfo()?.pid === previousDaemon.pid
    ? [createFaultFinding('install', `${cause} Install Heed ${previousDaemon.version} or newer, then run: heed stop`)]
    : [createNoteFinding('install', `${cause} The daemon was restarted from this one.`)];
}

export function checkSavedEnvironment(home: Home): Finding[] {
  try {
    const names = Object.keys(readSavedEnvironment(home));
    return names.length > 0 ? [createOkFinding('environment', `saved for the daemon: ${names.join(', ')}`)] : [];
  } catch (error) {
    return [createFaultFinding('environment', getErrorMessage(error))];
  }
}

export function checkDiskSpace(directory: string): Finding[] {
  try {
    const stats = skipIfFileMissing(() => statfsSync(directory));
    // Some virtual file systems report no size.
    if (!stats?.blocks || stats.bavail * stats.bsize >= MIN_FREE_BYTES) return [];
    return [createFaultFinding('disk', `The disk of ${directory} has less than 1 MiB free. Free some space.`)];
  } catch (error) {
    return [createFaultFinding('disk', getErrorMessage(error))];
  }
}

export function checkReportQueue(connection: Connection): Finding[] {
  const count = listOverdueReports(connection, { isLastAttempt: true }).length;
  const detail = `The daemon has not applied ${formatCount(count, 'report')} of hooks, so they deliver nothing. See its daemon.log.`;
  return count > 0 ? [createFaultFinding('reports', detail)] : [];
}

export function checkLauncher(home: Home): Finding {
  const finding = checkProgram('launcher', getLauncherPath(home), 'Run: heed connect');
  if (finding.state !== 'ok' || home.read(LAUNCHER_FILE)?.includes(HOOK_FILTER_SCRIPT)) return finding;
  return createNoteFinding('launcher', 'It is out of date, so hooks are slower. Run: heed connect');
}
