import type { AgentGrant } from '../../contract/agent-state.ts';
import { Refusal } from '../../contract/refusal.ts';
import { fromJson } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import type { Reader } from '../../store/store.ts';
import { isProofWatch } from '../instances/rows.ts';

const MAX_MEMBERS = 50;

const createMemberError = (message: string): Refusal => new Refusal('param_out_of_bounds', message);

/** Refuses a set unless each of its watches belongs to `agentId` and can have an outcome of its own. */
export async function assertValidMembers(
  db: Reader,
  agentId: string,
  { memberIds, failOnIds }: NonNullable<AgentGrant['set']>,
): Promise<void> {
  const watchIds = [...memberIds, ...failOnIds];
  if (memberIds.length === 0 || watchIds.length > MAX_MEMBERS)
    throw createMemberError(`A set needs 1 to ${MAX_MEMBERS} watch ids. \`heed watch list\` shows them.`);
  const watches = await db
    .selectFrom('watches')
    .select(['flow_id', 'kind', 'params', 'plan'])
    .where('flow_id', 'in', watchIds)
    .where('agent_id', '=', agentId)
    .execute();

  for (const [index, id] of watchIds.entries()) {
    const watch = watches.find(({ flow_id }) => flow_id === id);
    if (watch?.kind !== 'watch') {
      const message = `${truncateText(id, 80)} is not one of your watches. \`heed watch list\` shows those.`;
      throw new Refusal('not_permitted', message);
    }
    if (watchIds.indexOf(id) < index) throw createMemberError(`${id} is both a member of the set and in fail_on.`);
    if (await isProofWatch(db, id)) throw createMemberError(`${id} proves a step of a run, so it cannot be in a set.`);
    if (!fromJson(watch.plan).grants.wait || fromJson(watch.params)['repeat'] === 'yes')
      throw createMemberError(`${id} repeats and never has an outcome, so it cannot be in a set.`);
  }
}
