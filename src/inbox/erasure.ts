import { fromJson, isRecord, toJson } from '../core/json.ts';
import { executeInBatches } from '../store/batches.ts';
import type { Reader, Tx } from '../store/store.ts';

/**
 * Empties the body of each decision whose `data[key]` is in `ids`, and replaces its title if `title` is given. The
 * items stay, so that an agent that waits for one is still woken.
 */
export async function eraseDecisionItems(
  tx: Tx,
  key: 'proposal_id' | 'run_id',
  ids: ReadonlySet<unknown>,
  title?: string,
): Promise<void> {
  if (ids.size === 0) return;
  const rows = await tx
    .selectFrom('inbox_items')
    .select(['agent_id', 'seq', 'content'])
    .where('flow_id', 'is', null)
    .execute();
  for (const { agent_id, seq, content: contentJson } of rows) {
    const content = fromJson(contentJson);
    if (content.kind !== 'decision' || !isRecord(content.data) || !ids.has(content.data[key])) continue;
    await tx
      .updateTable('inbox_items')
      .set({ content: toJson({ ...content, title: title ?? content.title, body: '' }) })
      .where((eb) => eb.and({ agent_id, seq }))
      .execute();
  }
}

export async function listItemTitles(db: Reader, watchIds: string[]): Promise<string[]> {
  const rows = await executeInBatches(watchIds, (batch) =>
    db.selectFrom('inbox_items').select('content').where('flow_id', 'in', batch),
  );
  return rows.map(({ content }) => fromJson(content).title).filter(Boolean);
}
