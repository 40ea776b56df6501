import { assertGatesOpen } from '../../access/gates.ts';
import type { VaultPrincipal } from '../../access/principal-access.ts';
import { findVault } from '../../access/vaults.ts';
import type { Candidate } from '../../contract/candidate.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Reader, Tx } from '../../store/store.ts';

export type PersonInVault = Pick<VaultPrincipal, 'vaultId' | 'personId'>;

/** The person's own choice, or else the default in the vault's policy. */
export async function isExtractionEnabled(db: Reader, { vaultId, personId }: PersonInVault): Promise<boolean> {
  const preference = await db
    .selectFrom('capture_preferences')
    .select('session_extraction')
    .where((eb) => eb.and({ vault_id: vaultId, person_id: personId }))
    .executeTakeFirst();
  if (preference) return preference.session_extraction === 1;
  return (await findVault(db, vaultId))?.policy.session_extraction ?? false;
}

export async function saveExtractionPreference(tx: Tx, person: PersonInVault, isEnabled: boolean): Promise<void> {
  const session_extraction = isEnabled ? 1 : 0;
  await tx
    .insertInto('capture_preferences')
    .values({ vault_id: person.vaultId, person_id: person.personId, session_extraction })
    .onConflict((conflict) => conflict.columns(['vault_id', 'person_id']).doUpdateSet({ session_extraction }))
    .execute();
}

export async function assertCaptureAllowed(
  db: Reader,
  person: PersonInVault,
  signal?: Candidate['trigger_signal'],
): Promise<void> {
  const { vaultId } = person;
  await assertGatesOpen(db, ['capture']);
  if ((await findVault(db, vaultId))?.policy.forbid_capture)
    throw new Refusal('not_permitted', `The policy of the vault ${vaultId} forbids capture.`);
  if (signal === 'session_extraction' && !(await isExtractionEnabled(db, person)))
    throw new Refusal(
      'not_permitted',
      `Session extraction is off in the vault ${vaultId}. A person turns it on for their own agents with: heed flow capture extraction on`,
    );
}
