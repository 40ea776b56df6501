import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../client/connection.ts';
import { ensureDaemon, findHomeDaemon, stopDaemon } from '../../../client/daemon-control.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { createFile } from '../../../core/write-file.ts';
import { saveEnvironment } from '../../../daemon/saved-environment.ts';
import { writeLauncher } from '../../../harnesses/launcher.ts';
import { buildServiceDefinition } from '../../../harnesses/service.ts';
import { formatCommandLine } from '../../../procedures/format/bundle.ts';
import { printResult, type CommonOptions } from '../../terminal/output.ts';

/** Returns an error message if the command fails. */
function tryCommand([program = '', ...args]: string[]): string | undefined {
  const { status, stderr, error } = spawnSync(program, args, { encoding: 'utf8' });
  if (status === 0) return undefined;
  return `\`${formatCommandLine([program, ...args])}\` failed: ${error?.message ?? stderr.trim()}`;
}

function inspectService({ home }: Connection) {
  const definition = buildServiceDefinition(home, process.platform, process.env);
  const { path } = definition;
  const isInstalled = existsSync(path);
  if (isInstalled && !readFileSync(path, 'utf8').includes('--background'))
    throw new Refusal('state_conflict', `${path} is not Heed's. Nothing was changed.`);
  const removeService = (): void => {
    definition.disableCommands.forEach(tryCommand);
    rmSync(path);
  };
  return { ...definition, isInstalled, removeService };
}

export async function installService(connection: Connection, options: CommonOptions): Promise<void> {
  const { home } = connection;
  const { path, text, enableCommands, isInstalled, removeService } = inspectService(connection);
  // The daemon records which variables hold credentials. A service does not inherit this shell's environment.
  await ensureDaemon(home).catch(() => undefined);
  saveEnvironment(home, process.env);
  if (isInstalled) removeService();
  writeLauncher(home);
  createFile(path, text);
  // The service's daemon would exit if another daemon were already running.
  const daemon = await findHomeDaemon(home);
  if (daemon) await stopDaemon(home, daemon);
  const enableService = (): string | undefined => enableCommands.map(tryCommand).find(Boolean);
  let errorMessage = enableService();
  // launchd rejects the label for several seconds after `bootout`.
  for (let retries = isInstalled && process.platform === 'darwin' ? 20 : 0; errorMessage && retries > 0; retries--)
    errorMessage = await sleep(500).then(enableService);
  if (errorMessage) {
    removeService();
    await connection.resolveUrl();
    throw new Refusal('state_conflict', `The service is not installed, because ${errorMessage}`);
  }
  await printResult(options, { path, installed: true }, `Installed ${path}. Watches now resume at login.`);
}

export async function uninstallService(connection: Connection, options: CommonOptions): Promise<void> {
  const { path, isInstalled, removeService } = inspectService(connection);
  if (isInstalled) removeService();
  await printResult(options, { path, installed: false }, isInstalled ? `Removed ${path}.` : 'No service is installed.');
}
