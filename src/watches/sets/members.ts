import type { SetMember } from '../../contract/agent-state.ts';
import type { InboxItem } from '../../contract/inbox-item.ts';
import { FAILURES_BEFORE_NOTICE } from '../../engine/checks/commit.ts';
import { listResultItems } from '../../inbox/items.ts';
import type { Reader } from '../../store/store.ts';

export type MemberRow = Awaited<ReturnType<typeof loadMemberRows>>[number];

/** Loads a live set's members, each with the current state of its watch. */
export function loadMemberRows(db: Reader, setId: string) {
  return db
    .selectFrom('set_members as member')
    .leftJoin('watches', 'watches.flow_id', 'member_id')
    .leftJoin('watch_schedules', 'watch_schedules.flow_id', 'member_id')
    .select(['member_id', 'member.incarnation', 'fails_set', 'note'])
    .select(['watches.incarnation as currentIncarnation', 'phase', 'revoked', 'disabled_by', 'failures'])
    .where('set_id', '=', setId)
    .orderBy('member_id')
    .execute();
}

export const isMemberOpen = (row: MemberRow): boolean =>
  row.phase === 'open' && row.currentIncarnation === row.incarnation;

function toResult(row: MemberRow, item: InboxItem | undefined): SetMember['result'] {
  // A revoked watch continues once it is moved to an approved version.
  if (item && (item.kind !== 'revoked' || row.revoked === 1)) {
    const { outcome, kind, title, body, at } = item;
    return { outcome: outcome ?? (kind === 'expired' ? 'expired' : 'ended'), title, body, at };
  }
  // A watch that its owner ends leaves no item.
  return isMemberOpen(row) ? null : { outcome: 'ended', title: `${row.member_id} was ended`, body: '', at: null };
}

function findProblem({ disabled_by, failures }: MemberRow): SetMember['problem'] {
  if (disabled_by) return 'disabled';
  return (failures ?? 0) >= FAILURES_BEFORE_NOTICE ? 'failing' : null;
}

/** Lists the members with a result in the order of those results, and then the others. */
export async function listSetMembers(db: Reader, setId: string): Promise<SetMember[]> {
  const members: (SetMember & { seq: number })[] = [];
  // The rows are read before the items, so a member that finishes between the reads has its result.
  for (const row of await loadMemberRows(db, setId)) {
    const [item] = await listResultItems(db, row.member_id, row.incarnation);
    const result = toResult(row, item);
    members.push({
      id: row.member_id,
      fails_set: row.fails_set === 1,
      note: row.note,
      problem: result ? null : findProblem(row),
      result,
      seq: item?.seq ?? Number.MAX_SAFE_INTEGER - (result ? 1 : 0),
    });
  }
  return members.toSorted((a, b) => a.seq - b.seq).map(({ seq: _seq, ...member }) => member);
}

/** Lists the watches of `agentId` that are members of a live set. */
export async function listSetMemberIds(db: Reader, agentId: string): Promise<string[]> {
  const rows = await db
    .selectFrom('set_members')
    .innerJoin('watches', 'watches.flow_id', 'set_id')
    .select('member_id')
    .distinct()
    .where('agent_id', '=', agentId)
    .execute();
  return rows.map(({ member_id }) => member_id);
}
