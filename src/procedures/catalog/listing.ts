import type { ExpressionBuilder } from 'kysely';
import type { VaultPrincipal } from '../../access/principal-access.ts';
import { loadPrincipalNames } from '../../access/principal-names.ts';
import { SCOPES } from '../../contract/enums.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { fromJson } from '../../core/json.ts';
import { readNewestFirst, toPage } from '../../store/page.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader } from '../../store/store.ts';
import { extractSearchTerms } from '../format/search-terms.ts';
import {
  requireProcedure,
  selectProcedureVersions,
  selectVisibleProcedures,
  SHARED_OWNER_ID,
  toTagSearchTerm,
} from './queries.ts';

const MAX_QUERY_TERMS = 8;

/** A term with more matches is so common that a scan in list order fills a page sooner than sorting the matches. */
export const MAX_SORTED_MATCHES = 1000;

/** Ends a cursor after which the personal procedure with the same id is still to come. */
const SHARED_CURSOR_SUFFIX = ' shared';

type TermRange = [firstWord: string, lastWord: string];
type ListFilter = Input<'procedure.list'>;
type ProcedureExpressionBuilder = ExpressionBuilder<Schema, 'procedures'>;

/** Returns the ids that match the rarest of `ranges`, or undefined if every range is common. */
async function findCandidateIds(db: Reader, vaultId: string, ranges: TermRange[]): Promise<number[] | undefined> {
  let candidateIds: number[] | undefined;
  for (const [firstWord, lastWord] of ranges) {
    const rows = await db
      .selectFrom('procedure_words')
      .select('procedure_id')
      .where('vault_id', '=', vaultId)
      .where('word', '>=', firstWord)
      .where('word', '<=', lastWord)
      .orderBy('word')
      .limit(MAX_SORTED_MATCHES + 1)
      .execute();
    if (rows.length <= (candidateIds?.length ?? MAX_SORTED_MATCHES)) candidateIds = rows.map((row) => row.procedure_id);
  }
  return candidateIds && deduplicateValues(candidateIds);
}

/** A scalar subquery is evaluated per row. PostgreSQL may turn `exists` into a join that reads every match. */
function buildTermCondition(eb: ProcedureExpressionBuilder, [firstWord, lastWord]: TermRange) {
  const match = eb
    .selectFrom('procedure_words')
    .select('word')
    .whereRef('procedure_id', '=', 'procedures.id')
    .where('word', '>=', firstWord)
    .where('word', '<=', lastWord)
    .orderBy('word')
    .limit(1);
  return eb(match, 'is not', null);
}

/** Selects the id of the shared procedure that hides a personal one, and null for any other row. */
function selectHidingId(eb: ProcedureExpressionBuilder, principal: VaultPrincipal) {
  return eb
    .selectFrom('procedures as shared')
    .select('shared.id')
    .whereRef('shared.flow_id', '=', 'procedures.flow_id')
    .whereRef('shared.id', '!=', 'procedures.id')
    .where('shared.vault_id', '=', principal.vaultId)
    .where('shared.owner_id', '=', SHARED_OWNER_ID)
    .where('shared.deleted', '=', 0)
    .where('shared.scope', 'in', ['personal', ...principal.scopes]);
}

async function readMatchingRows(db: Reader, principal: VaultPrincipal, filter: ListFilter) {
  const { scope, tag, q, include_hidden, limit, cursor = '' } = filter;
  const terms = extractSearchTerms(q ?? '').slice(0, MAX_QUERY_TERMS);
  if (q?.trim() && terms.length === 0) return [];
  const ranges = terms.map((term): TermRange => [term, `${term}\u{10ffff}`]);
  if (tag !== undefined) ranges.push([toTagSearchTerm(tag), toTagSearchTerm(tag)]);
  const candidateIds = await findCandidateIds(db, principal.vaultId, ranges);
  if (candidateIds?.length === 0) return [];

  let query = selectVisibleProcedures(db, principal, scope)
    .select((eb) => ['flow', 'flow_id', 'owner_id', selectHidingId(eb, principal).as('hiding_id')])
    .where('deleted', '=', 0)
    .where((eb) => eb.and(ranges.map((range) => buildTermCondition(eb, range))));
  if (candidateIds) query = query.where('id', 'in', candidateIds);
  if (scope) query = query.where('owner_id', '=', scope === 'personal' ? principal.personId : SHARED_OWNER_ID);
  else if (!include_hidden) query = query.where((eb) => eb(selectHidingId(eb, principal), 'is', null));
  if (cursor.endsWith(SHARED_CURSOR_SUFFIX)) {
    const lastId = cursor.slice(0, -SHARED_CURSOR_SUFFIX.length);
    query = query
      .where('flow_id', '>=', lastId)
      .where((eb) => eb('flow_id', '!=', lastId).or('owner_id', '!=', SHARED_OWNER_ID));
  } else query = query.where('flow_id', '>', cursor);
  return query
    .orderBy('flow_id')
    .orderBy('owner_id')
    .limit(limit + 1)
    .execute();
}

export async function listProcedures(
  db: Reader,
  principal: VaultPrincipal,
  filter: ListFilter,
): Promise<Reply<'procedure.list'>> {
  const { rows, next_cursor } = toPage(await readMatchingRows(db, principal, filter), filter.limit, (row) =>
    filter.include_hidden && row.owner_id === SHARED_OWNER_ID ? row.flow_id + SHARED_CURSOR_SUFFIX : row.flow_id,
  );
  const hiddenIds = rows.flatMap(({ flow_id, hiding_id }) => (hiding_id === null ? [] : flow_id));
  return {
    schema: 'knowtation.flow_list/v0',
    vault_id: principal.vaultId,
    effective_scope:
      SCOPES.findLast((scope) => principal.scopes.includes(scope) && scope === (filter.scope ?? scope)) ?? 'personal',
    flows: rows.map((row) => fromJson(row.flow)),
    ...(filter.include_hidden && { hidden_ids: hiddenIds }),
    truncated: next_cursor !== null,
    next_cursor,
  };
}

export async function listVersions(
  db: Reader,
  principal: VaultPrincipal,
  input: Input<'procedure.versions'>,
): Promise<Reply<'procedure.versions'>> {
  const query = selectProcedureVersions(db, (await requireProcedure(db, principal, input)).procedureRow)
    .select(['id', 'version', 'state_id', 'deprecated', 'approved_at', 'proposer_id', 'approver_id'])
    .where('scope', 'in', principal.scopes);
  const { rows, next_cursor } = await readNewestFirst(query, 'id', input, (row) => row.id);
  const names = await loadPrincipalNames(
    db,
    rows.flatMap(({ proposer_id, approver_id }) => [proposer_id ?? [], approver_id ?? []].flat()),
  );
  const versions = rows.map(({ id: _id, proposer_id, approver_id, ...row }) => ({
    ...row,
    deprecated: row.deprecated === 1,
    proposed_by: names.get(proposer_id ?? '') ?? null,
    approved_by: names.get(approver_id ?? '') ?? null,
  }));
  return { versions, next_cursor };
}
