// test/homes/0.1.0.json.br holds the rows, enrolments and logs that the 0.1.0 command wrote for two projects, with
// their parent directory replaced by {{base}}. Project a has an unread item, an open run, a pending request for
// requested/, and live watches on its own files, shared/, project b, b's worktree and both projects' exec logs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { Home } from '../../src/client/home.ts';
import { Enrolments } from '../../src/client/project.ts';
import { initial } from '../../src/store/migrations/0001-initial.ts';
import { POSTGRES_DIALECT_SQL, SQLITE_DIALECT_SQL } from '../../src/store/migrate.ts';
import { createDirectory, writeTestFile, createTestRepo } from './files.ts';

const FIXTURE_PATH = join(import.meta.dirname, '../homes/0.1.0.json.br');

const toSqlLiteral = (value) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value));

/** Creates the schema of 0.1.0 in the empty `database`, with these rows by table name. */
export async function insertReleasedRows(database, tables) {
  const isPostgres = database.url !== undefined;
  const statements = [
    ...initial(isPostgres ? POSTGRES_DIALECT_SQL : SQLITE_DIALECT_SQL),
    'create table kysely_migration (name varchar(255) primary key, timestamp varchar(255) not null)',
    `insert into kysely_migration values ('0001-initial', '2027-01-01T00:00:00.000Z')`,
    'delete from vaults',
  ];
  for (const [table, rows] of Object.entries(tables)) {
    if (rows.length === 0) continue;
    const columns = Object.keys(rows[0]).map((column) => `"${column}"`);
    const values = rows.map((row) => `(${Object.values(row).map(toSqlLiteral).join()})`);
    const override = isPostgres ? 'overriding system value' : '';
    statements.push(`insert into ${table} (${columns.join()}) ${override} values ${values.join()}`);
    if (isPostgres && typeof rows[0].id === 'number')
      statements.push(`select setval(pg_get_serial_sequence('${table}', 'id'), max(id)) from ${table}`);
  }
  await database.executeScript(statements.join(';\n'));
}

/** Recreates that home in `base`/home and the empty `database`, and the projects in `base`/code. */
export async function restoreReleasedHome(base, database) {
  const text = brotliDecompressSync(readFileSync(FIXTURE_PATH)).toString().replaceAll('{{base}}', base);
  const fixture = JSON.parse(database.url ? text.replaceAll('daemon_first', 'daemon_test') : text);
  const [projectA, projectB] = ['a', 'b'].map((name) => {
    const repo = createTestRepo(join(base, 'code', name));
    writeTestFile(join(repo.path, '.env'), `SECRET=of-${name}\n`);
    return { ...repo, ...fixture.enrolments.find(({ project }) => project === repo.path) };
  });
  projectB.git('worktree', 'add', '../b-topic');
  for (const name of ['shared', 'requested']) createDirectory(base, name);
  const logs = Object.entries(fixture.files).map(([name, content]) => [
    content.trim(),
    writeTestFile(join(base, name), content),
  ]);
  const enrolments = new Enrolments(new Home(join(base, 'home')), undefined);
  for (const enrolment of fixture.enrolments) enrolments.save(enrolment);
  await insertReleasedRows(database, fixture.tables);
  const logByContent = Object.fromEntries(logs);
  return {
    ...fixture,
    projectA: { ...projectA, log: logByContent['built in a'] },
    projectB: { ...projectB, log: logByContent['built in b'] },
  };
}
