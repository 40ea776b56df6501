import type { Actor } from '../../../access/audit.ts';
import { openGateIfUnset } from '../../../access/gates.ts';
import { allowTools, ensureProjectVault } from '../../../access/vaults.ts';
import type { Input } from '../../../contract/operations/index.ts';
import type { Tx } from '../../../store/store.ts';
import { findProcedureRow, SHARED_OWNER_ID } from '../queries.ts';
import { addProcedureVersion } from '../versions.ts';
import { buildStarter, listStarterHeaders } from './build-starters.ts';
import { UNREADABLE_CHECKOUT, type CheckoutFacts } from './inspect-checkout.ts';

/** Creates the project's vault and starter procedures, and opens the gates that the starters require. */
export async function seedProject(
  tx: Tx,
  input: Input<'project.init'>,
  actor: Actor,
  checkout: CheckoutFacts = UNREADABLE_CHECKOUT,
): Promise<string> {
  const { vaultId: vault_id, isNew } = await ensureProjectVault(tx, input.project);
  await openGateIfUnset(tx, 'runs', actor);
  await openGateIfUnset(tx, 'test_pass', actor);
  if (isNew && input.test_command) await allowTools(tx, vault_id, input.test_command.slice(0, 1), actor);
  for (const { flow_id } of isNew && input.starters ? listStarterHeaders() : []) {
    const procedureKey = { vault_id, flow_id, owner_id: SHARED_OWNER_ID };
    const bundle = buildStarter(flow_id, { ...checkout, testCommand: input.test_command });
    if (!(await findProcedureRow(tx, procedureKey)))
      await addProcedureVersion(tx, procedureKey, bundle, { now: actor.now });
  }
  return vault_id;
}
