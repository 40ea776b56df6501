import type { Connection } from '../../client/connection.ts';
import { probeDaemon } from '../../client/daemon-control.ts';
import { requestHealth } from '../../client/deadline.ts';
import type { DaemonInfo } from '../../client/home.ts';
import { isSandboxed, START_HINT } from '../../client/sandbox.ts';
import { UPGRADE_WARNING } from '../../contract/directory-bounds.ts';
import { isRefusal } from '../../contract/refusal.ts';
import { EXIT_CODES, printResult, type CommonOptions } from '../terminal/output.ts';

async function findRunningDaemon(connection: Connection): Promise<Omit<DaemonInfo, 'build'> | undefined> {
  const { remoteUrl, home } = connection;
  if (remoteUrl)
    return requestHealth(remoteUrl).then(
      (health) => ({ ...health, url: remoteUrl }),
      () => undefined,
    );
  const probe = await probeDaemon(home);
  if (!probe) return undefined;
  if (probe.timeoutError) throw probe.timeoutError;
  // Connecting replaces a daemon of an older build, so the process to report is known only afterwards.
  await connection.resolveUrl();
  const { url, pid, version } = home.readDaemonInfo() ?? probe.info;
  return { url, pid, version };
}

/** Returns null if the status is unknown: the daemon is remote and of an older release, or its database is down. */
export async function isUpgradePending(connection: Connection): Promise<boolean | null> {
  try {
    return (await connection.createCall(undefined)('package.upgrade_status', {})).is_pending;
  } catch (error) {
    if (isRefusal(error, 'not_found', 'unauthenticated', 'internal')) return null;
    throw error;
  }
}

export async function printStatus(connection: Connection, options: CommonOptions): Promise<void> {
  const home = connection.home.directory;
  const daemon = await findRunningDaemon(connection);
  const token = connection.findAgentToken(process.cwd());
  const agent = daemon && token ? await connection.createCall(token)('whoami', {}) : null;
  const upgrade_pending = daemon ? await isUpgradePending(connection) : null;
  const lines = [
    daemon
      ? `Heed ${daemon.version} is running at ${daemon.url} (process ${daemon.pid}).`
      : `The daemon is not running, so nothing is being watched. ${isSandboxed(connection.home) ? START_HINT : 'Any other command starts it.'}`,
    `Home: ${home}`,
    agent && `This directory's agent: ${agent.id}`,
    !token && 'This directory is not in a project. Run `heed init` here.',
    upgrade_pending && UPGRADE_WARNING,
  ];
  const status = { running: daemon !== undefined, ...daemon, home, agent, upgrade_pending };
  await printResult(options, status, lines.filter(Boolean).join('\n'));
  process.exitCode = daemon ? EXIT_CODES.done : EXIT_CODES.failed;
}
