import type { VaultPrincipal } from '../../access/principal-access.ts';
import type { ProcedureRecord } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Reader } from '../../store/store.ts';
import { findVersionToReplace } from './proposed-changes.ts';
import { findProcedureVersion, selectVisibleProcedures, SHARED_OWNER_ID, type ProcedureVersion } from './queries.ts';

export interface ProposalBase {
  /** Undefined for a new procedure. A shared copy is new, so it inherits no personal history. */
  currentVersion: ProcedureVersion | undefined;
  /** The proposal shares a copy of one of the proposer's personal procedures. */
  isShare: boolean;
}

/** Finds the shared procedure with the id of a personal `flow`, or the personal one with the id of a shared `flow`. */
async function findCounterpart(
  db: Reader,
  principal: VaultPrincipal,
  { flow_id, scope }: ProcedureRecord,
): Promise<ProcedureVersion | undefined> {
  const procedureRow = await selectVisibleProcedures(db, principal)
    .selectAll()
    .where('flow_id', '=', flow_id)
    .where('owner_id', '=', scope === 'personal' ? SHARED_OWNER_ID : principal.personId)
    .where('deleted', '=', 0)
    .executeTakeFirst();
  return procedureRow && findProcedureVersion(db, procedureRow);
}

function createBaseConflictError({ procedureRow, stateId }: ProcedureVersion, baseStateId: string | null): Refusal {
  const { flow_id, version } = procedureRow;
  const cause = baseStateId
    ? `has changed since base_state_id ${baseStateId}`
    : 'already exists, so base_state_id is required';
  return new Refusal(
    'state_conflict',
    `${flow_id} ${cause}. Its latest version is ${version}, state ${stateId}. \`heed flow edit ${flow_id}\` edits that version.`,
    { state_id: stateId, version },
  );
}

/** Throws unless `baseStateId` is the latest state of the procedure that `flow` replaces or shares. */
export async function resolveProposalBase(
  db: Reader,
  principal: VaultPrincipal,
  flow: ProcedureRecord,
  baseStateId: string | null,
): Promise<ProposalBase> {
  const { flow_id, scope } = flow;
  const currentVersion = await findVersionToReplace(db, principal, flow);
  if (baseStateId === (currentVersion?.stateId ?? null)) return { currentVersion, isShare: false };

  const counterpart = await findCounterpart(db, principal, flow);
  if (counterpart?.stateId === baseStateId) {
    if (scope === 'personal')
      throw new Refusal(
        'not_permitted',
        `${flow_id} is shared, so its scope cannot become personal. For a personal copy, propose it as a new procedure, without base_state_id.`,
      );
    if (!currentVersion) return { currentVersion, isShare: true };
    throw new Refusal(
      'state_conflict',
      `A shared procedure ${flow_id} already exists. Edit it with \`heed flow edit ${flow_id}\`, or propose yours as a new procedure with another flow_id.`,
      { state_id: currentVersion.stateId, version: currentVersion.procedureRow.version },
    );
  }
  const latest = currentVersion ?? (scope === 'personal' ? undefined : counterpart);
  if (latest) throw createBaseConflictError(latest, baseStateId);
  throw new Refusal(
    'not_found',
    `There is no ${scope} procedure ${flow_id} to edit. To create this one, omit base_state_id.`,
  );
}
