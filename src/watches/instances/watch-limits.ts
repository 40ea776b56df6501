import type { TemplateManifest } from '../../contract/manifest.ts';
import { Refusal } from '../../contract/refusal.ts';
import { SessionRoster } from '../../inbox/session-roster.ts';
import type { Reader } from '../../store/store.ts';

const selectLiveWatches = (db: Reader, templateName: string, now: number) =>
  db
    .selectFrom('watches')
    .where('package', '=', templateName)
    .where('phase', '=', 'open')
    .where('expires_at', '>', now);

type LiveWatchQuery = ReturnType<typeof selectLiveWatches>;

const countWatches = async (query: LiveWatchQuery): Promise<number> =>
  (await query.select((eb) => eb.fn.countAll<number>().as('count')).executeTakeFirstOrThrow()).count;

/** Counts the watches whose subscribers are all ended sessions. They stay live for a session that resumes or inherits. */
async function countEndedSessionWatches(db: Reader, query: LiveWatchQuery, agentId: string): Promise<number> {
  const roster = await SessionRoster.load(db, agentId);
  const subscriptions = await query
    .innerJoin('watch_subscribers', 'watch_subscribers.flow_id', 'watches.flow_id')
    .select(['watches.flow_id', 'session'])
    .execute();
  return Map.groupBy(subscriptions, ({ flow_id }) => flow_id)
    .values()
    .filter((subscribers) => subscribers.every(({ session }) => roster.findRecipient(session) !== session))
    .toArray().length;
}

/** Throws if one more live watch would exceed the template's `max_per_agent` or `max_live`. */
export async function assertWithinWatchLimits(
  db: Reader,
  { id, template: { max_per_agent, max_live } }: TemplateManifest,
  agentId: string,
  now: number,
): Promise<void> {
  const liveWatches = selectLiveWatches(db, id, now);
  const agentWatches = liveWatches.where('watches.agent_id', '=', agentId);
  if ((await countWatches(agentWatches)) >= max_per_agent) {
    const endedCount = await countEndedSessionWatches(db, agentWatches, agentId);
    const endedNote = endedCount > 0 ? `, including ${endedCount} of ended conversations` : '';
    throw new Refusal(
      'instance_limit_reached',
      `The limit max_per_agent of ${id} is ${max_per_agent}, and this agent's conversations have that many live watches of it${endedNote}. Find them with \`heed watch list\`, and end one with \`heed watch end ID\`.`,
      { limit: max_per_agent, scope: 'agent' },
    );
  }
  if (max_live !== undefined && (await countWatches(liveWatches)) >= max_live)
    throw new Refusal(
      'instance_limit_reached',
      `The limit max_live of ${id} is ${max_live}, and all agents together have that many live watches of it. End one with \`heed watch end ID\`, or register a version with a higher limit.`,
      { limit: max_live, scope: 'template' },
    );
}
