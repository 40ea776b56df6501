import type { Selectable } from 'kysely';
import { Refusal } from '../contract/refusal.ts';
import { executeInBatches } from '../store/batches.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';
import { recordAuditEntry, type Actor } from './audit.ts';
import { hasToken, selectPrincipals } from './principals.ts';

type Principal = Selectable<Schema['principals']>;

export interface Revocation {
  /** The revoked principal and, for a person, their agents. */
  principalIds: string[];
  /** A removal is permanent, so data that only these principals could read is deleted too. */
  isRemoval: boolean;
  actor: Actor;
}

/** Stops the work of revoked principals, in the transaction that revokes them. */
type RevocationListener = (tx: Tx, revocation: Revocation) => Promise<void>;

/** Deletes the tokens, sign-ins, passphrases and recovery codes of these principals. */
export async function deleteCredentials(tx: Tx, principalIds: string[]): Promise<void> {
  await executeInBatches(principalIds, (batch) => tx.deleteFrom('tokens').where('principal_id', 'in', batch));
  await executeInBatches(principalIds, (batch) =>
    tx.updateTable('principals').set({ passphrase_hash: null, recovery_hash: null }).where('id', 'in', batch),
  );
  tx.signal('tokenRevoked');
}

async function assertAnotherOperatorExists(db: Reader, operator: Principal): Promise<void> {
  const otherOperator = await selectPrincipals(db)
    .where('role', '=', 'operator')
    .where('id', '!=', operator.id)
    .where((eb) => eb.or([eb('passphrase_hash', 'is not', null), hasToken(eb)]))
    .executeTakeFirst();
  if (otherOperator) return;
  throw new Refusal(
    'state_conflict',
    `${operator.name} is the last operator with a token or passphrase. Add another operator first, with principal.add.`,
  );
}

/** Revokes and removes principals. The caller of these methods checks that `actor` is authorized. */
export class Revocations {
  readonly #listener: RevocationListener;

  constructor(listener: RevocationListener) {
    this.#listener = listener;
  }

  /** Deletes the principal's credentials and stops its work. A new token restores its access. */
  async revokePrincipal(tx: Tx, principalId: string, actor: Actor): Promise<void> {
    await this.#revoke(tx, principalId, { isRemoval: false, actor });
  }

  /** Revokes the principal permanently, frees its name and project, and audits the removal. */
  async removePrincipal(tx: Tx, principalId: string, actor: Actor): Promise<void> {
    for (const { id, name, role } of await this.#revoke(tx, principalId, { isRemoval: true, actor })) {
      // The suffix distinguishes its audit and run history entries from those of a later principal with this name.
      await tx
        .updateTable('principals')
        .set({ name: `${name} (removed)`, project: null, removed_at: actor.now })
        .where('id', '=', id)
        .execute();
      await recordAuditEntry(tx, actor, 'principal.remove', id, { name, role });
    }
  }

  async #revoke(tx: Tx, principalId: string, revocation: Omit<Revocation, 'principalIds'>): Promise<Principal[]> {
    const principal = await selectPrincipals(tx).where('id', '=', principalId).executeTakeFirst();
    if (!principal) throw new Refusal('not_found', `No principal has the id ${principalId}. principal.list shows ids.`);
    if (principal.role === 'operator') await assertAnotherOperatorExists(tx, principal);

    // A person holds their agents' tokens, and those can read whatever the person can.
    const principals = [principal, ...(await selectPrincipals(tx).where('owner_id', '=', principalId).execute())];
    const principalIds = principals.map(({ id }) => id);
    await deleteCredentials(tx, principalIds);
    await this.#listener(tx, { ...revocation, principalIds });
    return principals;
  }
}
