import { TimeSlice } from '../../core/time-slice.ts';
import type { Reader } from '../../store/store.ts';

/**
 * Maps each watch of `template` that has stored values to their epoch, or returns undefined if there is none. Reads one
 * agent's watches at a time, so that other requests are served meanwhile.
 */
export async function loadStateEpochs(db: Reader, template: string): Promise<Record<string, number> | undefined> {
  const watchesQuery = db.selectFrom('watches').where('package', '=', template);
  let epochs: Record<string, number> | undefined;
  const slice = new TimeSlice();
  for (const { agent_id } of await watchesQuery.select('agent_id').distinct().execute()) {
    if (slice.isExpired) await slice.renew();
    const rows = await watchesQuery
      .select('flow_id')
      // For a join, PostgreSQL may read all of `kv` for each agent.
      .select((eb) => eb.selectFrom('kv').select('epoch').whereRef('kv.flow_id', '=', 'watches.flow_id').as('epoch'))
      // The template index has `phase` before `agent_id`.
      .where('phase', 'in', ['open', 'expired', 'ended'])
      .where('agent_id', '=', agent_id)
      .execute();
    for (const { flow_id, epoch } of rows) if (epoch !== null) (epochs ??= {})[flow_id] = epoch;
  }
  return epochs;
}
