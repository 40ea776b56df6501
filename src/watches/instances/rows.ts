import { expressionBuilder, type Expression, type SqlBool } from 'kysely';
import { listVisiblePrincipalIds } from '../../access/principals.ts';
import type { Caller } from '../../contract/caller.ts';
import { Refusal } from '../../contract/refusal.ts';
import { isRunNote } from '../../contract/text-markers.ts';
import { loadSubscribersByWatch } from '../../inbox/subscribers.ts';
import { executeInBatches } from '../../store/batches.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader, Tx } from '../../store/store.ts';

export type Watch = Schema['watches'];

export const getWatchIds = (watches: Pick<Watch, 'flow_id'>[]): string[] => watches.map((watch) => watch.flow_id);

export async function lockAndLoadWatches(tx: Tx, watchIds: string[]): Promise<Watch[]> {
  await tx.lockWatches(watchIds);
  return executeInBatches(watchIds, (batch) => tx.selectFrom('watches').selectAll().where('flow_id', 'in', batch));
}

/** A proof's subscriber has the run's id in its note, also after the run has moved on. */
export async function isProofWatch(db: Reader, watchId: string): Promise<boolean> {
  const subscribers = (await loadSubscribersByWatch(db, [watchId])).get(watchId) ?? [];
  return subscribers.some(({ note }) => note !== null && isRunNote(note));
}

export const createWatchNotFoundError = (watchId: string): Refusal =>
  new Refusal('not_found', `There is no watch ${watchId} that you can see. \`heed watch list --all\` lists them.`);

/** An agent gets the same error for a missing watch and for another owner's, so it cannot detect which ids exist. */
export function requireOwnedWatch<Row extends Watch>(caller: Caller, watchId: string, watch: Row | undefined): Row {
  if (caller.role !== 'operator' && watch?.agent_id !== caller.id) {
    throw new Refusal('not_permitted', `${watchId} is not one of your watches. \`heed watch list\` shows those.`);
  }
  if (!watch || (caller.role === 'operator' && (watch.private_to ?? caller.id) !== caller.id))
    throw createWatchNotFoundError(watchId);
  return watch;
}

export async function lockOwnedWatch(tx: Tx, caller: Caller, watchId: string): Promise<Watch> {
  return requireOwnedWatch(caller, watchId, (await lockAndLoadWatches(tx, [watchId]))[0]);
}

/** Builds the SQL condition that selects the rows of `watches` that are visible to `caller`. */
export async function buildWatchVisibilityFilter(db: Reader, caller: Caller): Promise<Expression<SqlBool>> {
  const visiblePrincipalIds = await listVisiblePrincipalIds(db, caller);
  const eb = expressionBuilder<Schema, 'watches'>();
  return visiblePrincipalIds
    ? eb('watches.agent_id', 'in', visiblePrincipalIds)
    : eb('private_to', 'is', null).or('private_to', '=', caller.id);
}

export async function requireVisibleWatch(db: Reader, caller: Caller, watchId: string): Promise<void> {
  const visibleWatchesQuery = db
    .selectFrom('watches')
    .select('flow_id')
    .where(await buildWatchVisibilityFilter(db, caller));
  if (!(await visibleWatchesQuery.where('flow_id', '=', watchId).executeTakeFirst()))
    throw createWatchNotFoundError(watchId);
}
