import { authorizeVaultAccess } from '../../access/principal-access.ts';
import { selectPrincipals } from '../../access/principals.ts';
import { describeVault } from '../../access/vaults.ts';
import { Refusal } from '../../contract/refusal.ts';
import { assertNoSecrets } from '../../contract/secret-issues.ts';
import type { Reader } from '../../store/store.ts';
import {
  assertContentChanged,
  assertToolsAllowed,
  buildDeprecateChange,
  assertCanPropose,
  buildSaveChange,
  type ProposedChange,
} from './proposed-changes.ts';
import { findProcedureRow, findProcedureVersion } from './queries.ts';
import type { ProcedureProposal } from './proposal-card.ts';

async function assertRequesterAllowed(db: Reader, requesterId: string, change: ProposedChange): Promise<void> {
  const requester = await selectPrincipals(db).where('id', '=', requesterId).executeTakeFirst();
  try {
    if (!requester) throw new Refusal('not_found', `Principal ${requesterId} does not exist.`);
    const principal = await authorizeVaultAccess(db, requester, change.vault_id);
    for (const scope of change.scopes) assertCanPropose(principal, scope);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const access = `${change.scopes.join(' and ')} procedures in ${await describeVault(db, change.vault_id)}`;
    throw new Refusal('not_permitted', `${requester?.name ?? requesterId} may no longer propose changes to ${access}.`);
  }
}

/** Rebuilds `change` from the current state, which repeats the validation done at submission. */
async function assertAmendmentValid(
  db: Reader,
  change: ProposedChange,
  origin: ProcedureProposal['origin'],
): Promise<void> {
  const procedureRow = await findProcedureRow(db, change);
  // `applyProposedChange` reports an outdated base without revealing a procedure hidden from the approver.
  if (procedureRow?.version !== change.base?.version || procedureRow?.deleted) return;
  const latest = procedureRow && (await findProcedureVersion(db, procedureRow));
  if (change.action === 'save') {
    assertNoSecrets(change.bundle);
    if (origin !== 'checkout') assertContentChanged(latest, change.bundle);
    if (origin === 'import' || origin === 'checkout') await assertToolsAllowed(db, change.vault_id, change.bundle);
    await buildSaveChange(db, change, change.bundle, latest);
  } else if (change.action === 'deprecate' && latest) {
    const { scopes } = await buildDeprecateChange(db, latest, change.version);
    if (scopes.some((scope) => !change.scopes.includes(scope)))
      throw new Refusal('state_conflict', `The fallback for version ${change.version} now has a different scope.`);
  }
}

/** Throws if a policy, an allowlist or the requester's access has changed so that the proposal is now invalid. */
export async function assertApprovable(
  db: Reader,
  { origin, amendments }: ProcedureProposal,
  requesterId: string | null,
): Promise<void> {
  for (const change of amendments) {
    try {
      // A checkout's proposal belongs to the repository, not to the principal that synced first.
      if (requesterId && origin !== 'checkout') await assertRequesterAllowed(db, requesterId, change);
      await assertAmendmentValid(db, change, origin);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const message = `The proposal for ${change.flow_id} cannot be approved, and stays in the tray. ${error.message}`;
      throw new Refusal(error.code, message, error.detail);
    }
  }
}
