import type { Caller } from '../../contract/caller.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import { readOffsetPage } from '../../store/page.ts';
import type { Reader } from '../../store/store.ts';
import { buildWatchVisibilityFilter } from '../instances/rows.ts';
import { parseStoredManifest } from './registry.ts';

export async function listTemplateVersions(
  db: Reader,
  caller: Caller,
  input: Input<'package.versions'>,
): Promise<Reply<'package.versions'>> {
  const query = db
    .selectFrom('package_versions')
    .select(['package', 'version', 'approval', 'bundled', 'registered_at', 'manifest'])
    .$if(input.package !== undefined, (builder) => builder.where('package', '=', input.package ?? ''))
    .orderBy('package')
    .orderBy('version', 'desc');
  const { rows, next_cursor } = await readOffsetPage(query, input);
  const countRows = await db
    .selectFrom('watches')
    .select((eb) => ['package', 'version', eb.fn.countAll<number>().as('count')])
    // Both conditions select open watches. The second reads only those of one template.
    .where((eb) =>
      input.package === undefined ? eb('closed_at', 'is', null) : eb.and({ package: input.package, phase: 'open' }),
    )
    .where(await buildWatchVisibilityFilter(db, caller))
    // With `package` first, SQLite would use the template index and read every row.
    .groupBy(['version', 'package'])
    .execute();
  const liveCounts = new Map(countRows.map((row) => [`${row.package}@${row.version}`, row.count]));
  const versions = rows.map((row) => {
    const { purpose, params } = parseStoredManifest(row);
    return {
      package: row.package,
      version: row.version,
      state: row.approval,
      purpose,
      is_template: params !== undefined,
      bundled: row.bundled === 1,
      registered_at: row.registered_at,
      live_count: liveCounts.get(`${row.package}@${row.version}`) ?? 0,
    };
  });
  return { versions, next_cursor };
}
