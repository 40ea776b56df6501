// If shells in several worktrees set one watch, an item's own row is for the first worktree. The others have deliveries.
import { sql, type ExpressionBuilder } from 'kysely';
import type { Input } from '../contract/operations/index.ts';
import { executeInBatches } from '../store/batches.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader } from '../store/store.ts';
import { toWorktreeSession } from './recipients.ts';

export type ItemSelection = Input<'inbox.ack'>;

/** Whether the reader in `worktrees` has its own subscription to the item's watch, so that the row is not for it. */
export const isRowOfOtherWorktree = (
  eb: ExpressionBuilder<Schema, 'inbox_items'>,
  worktrees: string[],
  worktreeSessions: string[],
) =>
  eb.and([
    sql<boolean>`(${eb('inbox_items.worktree', 'in', worktrees)}) is not true`,
    eb.exists(
      eb
        .selectFrom('watch_subscribers as subscriber')
        .select('subscriber.session')
        .whereRef('subscriber.flow_id', '=', 'inbox_items.flow_id')
        .where('subscriber.session', 'in', worktreeSessions),
    ),
  ]);

/** Splits the items of a reader with no session by where their read state is stored. */
export async function splitSelection(db: Reader, agent_id: string, selection: ItemSelection): Promise<ItemSelection[]> {
  const { session, worktrees = [] } = selection;
  if (session !== undefined) return [selection];
  const selections: ItemSelection[] = [];
  let remainingSeqs = selection.seqs;
  for (const worktreeSession of worktrees.map(toWorktreeSession)) {
    const rows = await executeInBatches(remainingSeqs, (batch) =>
      db
        .selectFrom('inbox_items')
        .select('seq')
        .where('agent_id', '=', agent_id)
        .where('seq', 'in', batch)
        .where((eb) =>
          eb.or([
            isRowOfOtherWorktree(eb, worktrees, [worktreeSession]),
            eb(
              'seq',
              'in',
              db
                .selectFrom('inbox_deliveries')
                .select('seq')
                .where('agent_id', '=', agent_id)
                .where('session', '=', worktreeSession),
            ),
          ]),
        ),
    );
    const seqs = new Set(rows.map(({ seq }) => seq));
    if (seqs.size > 0) selections.push({ session: worktreeSession, seqs: [...seqs] });
    remainingSeqs = remainingSeqs.filter((seq) => !seqs.has(seq));
  }
  return [...selections, { seqs: remainingSeqs }];
}
