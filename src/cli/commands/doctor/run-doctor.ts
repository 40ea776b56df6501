import { existsSync } from 'node:fs';
import type { Connection } from '../../../client/connection.ts';
import { resolveWorkspaceRoot } from '../../../client/project.ts';
import { escapeLine } from '../../../core/text.ts';
import { buildServiceDefinition } from '../../../harnesses/service.ts';
import { EXIT_CODES, printResult, type CommonOptions } from '../../terminal/output.ts';
import { checkShellConversations, listLiveConversations, reportConversation } from './conversation-checks.ts';
import { checkDaemon } from './daemon-checks.ts';
import { createNoteFinding, createOkFinding, type Finding } from '../../../harnesses/health/finding.ts';
import { checkHarnesses, checkWakeProgram, listConnectedHarnesses } from '../../../harnesses/health/harness-checks.ts';
import {
  checkDiskSpace,
  checkGit,
  checkInstallation,
  checkLauncher,
  checkReportQueue,
  checkSavedEnvironment,
} from './machine-checks.ts';
import { checkWake } from './wake-checks.ts';

export interface DoctorOptions extends CommonOptions {
  wake?: boolean;
}

const formatFinding = ({ name, state, detail }: Finding): string =>
  `${state.padEnd(7)}  ${name.padEnd(12)}  ${escapeLine(detail)}`;

/** Checks each component between a watch and a woken agent. */
export async function runDoctor(connection: Connection, options: DoctorOptions): Promise<void> {
  const { home } = connection;
  const root = resolveWorkspaceRoot(connection, process.cwd());
  const connectedHarnesses = listConnectedHarnesses(root);
  const hasService = existsSync(buildServiceDefinition(home, process.platform, process.env).path);
  const previousDaemon = home.readDaemonInfo();
  const findings = [
    checkGit(),
    ...(await checkDaemon(connection, root)),
    ...checkInstallation(connection, previousDaemon),
    ...[home.directory, home.logsRoot].flatMap(checkDiskSpace),
    ...checkReportQueue(connection),
    ...checkSavedEnvironment(home),
    ...(await checkHarnesses(home, root)),
    ...(hasService || connectedHarnesses.length > 0 ? [checkLauncher(home)] : []),
    ...connectedHarnesses.flatMap(checkWakeProgram),
    hasService
      ? createOkFinding('service', 'installed')
      : createNoteFinding(
          'service',
          'After a reboot, watches wait for the next heed command. Run: heed service install',
        ),
    ...checkShellConversations(connection),
  ];
  const conversations = await listLiveConversations(connection, root);
  findings.push(...conversations.map(reportConversation));
  if (options.wake) findings.push(...(await checkWake(connection, root, conversations)));

  const isHealthy = findings.every(({ state }) => state !== 'fault');
  await printResult(options, { ok: isHealthy, checks: findings }, findings.map(formatFinding).join('\n'));
  if (!isHealthy) process.exitCode = EXIT_CODES.failed;
}
