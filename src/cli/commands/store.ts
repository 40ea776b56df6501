import type { Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { ensureDaemon } from '../../client/daemon-control.ts';
import { Refusal } from '../../contract/refusal.ts';
import { expandUserPath } from '../../core/paths.ts';
import { escapeLine } from '../../core/text.ts';
import { authenticatePerson, readPersonSecret } from '../identity.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../terminal/output.ts';
import { withProgress } from '../terminal/progress.ts';

function assertLocalHome(connection: Connection): void {
  if (connection.remoteUrl)
    throw new Refusal('not_permitted', "Run this on the daemon's own machine, without HEED_URL.");
}

async function assertSqlite({ home }: Connection, postgresMessage: string): Promise<void> {
  const { readSavedFlags, readConfig } = await import('../../daemon/config.ts');
  if (readConfig(home, readSavedFlags(home)).database_url) throw new Refusal('state_conflict', postgresMessage);
}

/** Requires the operator, because the calling commands open the home's store directly and it holds all users' data. */
async function assertOperatorOnLocalSqlite(
  connection: Connection,
  options: CommonOptions,
  postgresMessage: string,
): Promise<void> {
  assertLocalHome(connection);
  const call = await authenticatePerson(connection, options);
  const { role } = await call('whoami', {});
  if (role !== 'operator') throw new Refusal('not_permitted', 'Only the operator can do this.');
  await assertSqlite(connection, postgresMessage);
}

export function addStoreCommands(program: Command, connection: Connection): void {
  const { home } = connection;

  addPersonCommand(program, 'backup <file>', 'copy the store to a new file, without stopping (operator)').action(
    async (name: string, options: CommonOptions) => {
      await assertOperatorOnLocalSqlite(connection, options, 'This home uses PostgreSQL. Back that up with pg_dump.');
      const file = expandUserPath(process.cwd(), name);
      const { backupSqliteStore } = await import('../../store/sqlite/backup.ts');
      await withProgress('Copying pages', (onProgress) => backupSqliteStore(home.getPath('heed.db'), file, onProgress));
      await printResult(options, { file }, `Backed up to ${escapeLine(file)}.`);
    },
  );

  addPersonCommand(
    program,
    'restore <file>',
    'replace the store with a backup, and keep the old one (operator)',
  ).action(async (name: string, options: CommonOptions) => {
    assertLocalHome(connection);
    await assertSqlite(
      connection,
      'This home uses PostgreSQL, and `heed restore` restores only SQLite. Use pg_restore.',
    );
    const file = expandUserPath(process.cwd(), name);
    const secret = await readPersonSecret(options);
    const { restoreStore } = await import('../../daemon/restore/restore-store.ts');
    const { kept: previousStorePath } = await withProgress('Restoring', () => restoreStore(home, file, secret));
    const lines = [
      `Restored ${escapeLine(file)}.`,
      previousStorePath && `The replaced store is ${escapeLine(previousStorePath)}. Restoring that file undoes this.`,
      'Approvals and allowed directories are as in the backup. So are credentials if the replaced store was unreadable. Repeat any later removal.',
    ];
    await printResult(options, { file, kept: previousStorePath }, lines.filter(Boolean).join('\n'));
  });

  addPersonCommand(program, 'migrate', "move this home's store from SQLite into PostgreSQL (operator)")
    .requiredOption('--to <url>', 'an empty PostgreSQL database')
    .action(async (options: CommonOptions & { to: string }) => {
      await assertOperatorOnLocalSqlite(connection, options, 'This home already uses PostgreSQL.');
      const { moveStore } = await import('../../daemon/move-store.ts');
      const { rows, kept: previousStorePath } = await withProgress('Moving rows', (onProgress) =>
        moveStore(home, options.to, onProgress),
      ).finally(() => ensureDaemon(home));
      await printResult(
        options,
        { rows, kept: previousStorePath },
        `Moved ${rows} rows, and Heed now runs on PostgreSQL. The old store is ${previousStorePath}.`,
      );
    });
}
