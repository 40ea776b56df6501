import type { Selectable } from 'kysely';
import type { VaultPrincipal } from '../../access/principal-access.ts';
import type { Bundle, ProcedureRecord } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Scope } from '../../contract/enums.ts';
import { fromJson } from '../../core/json.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader } from '../../store/store.ts';

/** The `owner_id` of project and org procedures. */
export const SHARED_OWNER_ID = '';

/** The composite key of a procedure. */
export type ProcedureKey = Pick<Schema['procedures'], 'vault_id' | 'flow_id' | 'owner_id'>;
export type ProcedureRow = Selectable<Schema['procedures']>;

export interface ProcedureVersion {
  procedureRow: ProcedureRow;
  bundle: Bundle;
  stateId: string;
  deprecated: boolean;
}

export const buildProcedureKey = (
  principal: VaultPrincipal,
  flow: Pick<ProcedureRecord, 'flow_id' | 'scope'>,
): ProcedureKey => ({
  vault_id: principal.vaultId,
  flow_id: flow.flow_id,
  owner_id: flow.scope === 'personal' ? principal.personId : SHARED_OWNER_ID,
});

export const toTagSearchTerm = (tag: string): string => `#${tag.normalize().toLowerCase()}`;

/** The base query for reading procedures on behalf of `principal`, so that the scope filter is defined once. */
export function selectVisibleProcedures(db: Reader, principal: VaultPrincipal, scopeFilter?: Scope) {
  const scopes = principal.scopes.filter((scope) => scope === (scopeFilter ?? scope));
  return db
    .selectFrom('procedures')
    .where('procedures.vault_id', '=', principal.vaultId)
    .where('owner_id', 'in', [SHARED_OWNER_ID, principal.personId])
    .where((eb) => eb.or(scopes.map((scope) => eb('procedures.scope', '=', scope))));
}

/** Applies no access control, and includes deleted procedures. */
export function findProcedureRow(
  db: Reader,
  { vault_id, flow_id, owner_id }: ProcedureKey,
): Promise<ProcedureRow | undefined> {
  return db
    .selectFrom('procedures')
    .selectAll()
    .where((eb) => eb.and({ vault_id, flow_id, owner_id }))
    .executeTakeFirst();
}

export const selectProcedureVersions = (db: Reader, procedureRow: Pick<ProcedureRow, 'id'>) =>
  db.selectFrom('procedure_versions').where('procedure_id', '=', procedureRow.id);

export async function findProcedureVersion(
  db: Reader,
  procedureRow: ProcedureRow,
  version = procedureRow.version,
): Promise<ProcedureVersion | undefined> {
  const row = await selectProcedureVersions(db, procedureRow)
    .select(['bundle', 'state_id', 'deprecated'])
    .where('version', '=', version)
    .executeTakeFirst();
  return row && { procedureRow, bundle: fromJson(row.bundle), stateId: row.state_id, deprecated: row.deprecated === 1 };
}

/** Includes deprecated versions. */
export async function loadHighestVersion(db: Reader, procedureRow: ProcedureRow): Promise<string> {
  return (
    await selectProcedureVersions(db, procedureRow)
      .select('version')
      .orderBy('id', 'desc')
      .limit(1)
      .executeTakeFirstOrThrow()
  ).version;
}

/** A shared procedure takes precedence over a personal one with the same id. A hidden procedure is `not_found`. */
export async function requireProcedure(
  db: Reader,
  principal: VaultPrincipal,
  input: { flow_id: string; scope?: Scope | undefined; version?: string | undefined },
): Promise<ProcedureVersion> {
  const procedureRow = await selectVisibleProcedures(db, principal, input.scope)
    .selectAll()
    .where('flow_id', '=', input.flow_id)
    .where('deleted', '=', 0)
    .orderBy('owner_id')
    .executeTakeFirst();
  const procedureVersion = procedureRow && (await findProcedureVersion(db, procedureRow, input.version));
  if (procedureVersion && principal.scopes.includes(procedureVersion.bundle.flow.scope)) return procedureVersion;
  const description = input.version === undefined ? input.flow_id : `${input.flow_id} at version ${input.version}`;
  const listCommand = input.version === undefined ? 'heed flow list' : `heed flow versions ${input.flow_id}`;
  throw new Refusal(
    'not_found',
    `There is no procedure ${description} that you can see. \`${listCommand}\` lists them.`,
  );
}
