import { fromJson } from '../../core/json.ts';
import { queueEvents, storeEvents } from '../../engine/events/publish.ts';
import { insertAll } from '../../store/batches.ts';
import type { Tx } from '../../store/store.ts';
import { COMMAND_TOPIC_PATTERN, type ReplacedState } from './replaced-state.ts';

/**
 * A restore does not undo what `heed exec` has run, so a watch must not get the backup's result for a command that has
 * run again since. Without the replaced store, it is unknown which those are.
 */
export async function copyCommandState(tx: Tx, replaced: ReplacedState | undefined): Promise<void> {
  if (!replaced) {
    await tx
      .deleteFrom('events')
      .where('topic', 'like', COMMAND_TOPIC_PATTERN)
      .where('id', 'not in', tx.selectFrom('event_queue').select('event_id'))
      .execute();
    await tx.deleteFrom('commands').where('phase', '!=', 'running').execute();
    return;
  }
  await tx.deleteFrom('commands').execute();
  await insertAll(tx, 'commands', replaced.commands);
  for (const { topic, content, at: createdAt } of replaced.commandEvents)
    await queueEvents(tx, await storeEvents(tx, [{ topic, event: fromJson(content) }], createdAt), createdAt);
}
