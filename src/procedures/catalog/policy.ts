import { describeVault, findVault } from '../../access/vaults.ts';
import type { Step } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Reader } from '../../store/store.ts';

export async function assertStepKindsAllowed(db: Reader, vaultId: string, steps: Step[]): Promise<void> {
  const forbiddenKinds = (await findVault(db, vaultId))?.policy.forbid_kinds ?? [];
  for (const { ordinal, verification, automatable } of steps) {
    const kind = forbiddenKinds.find(
      (forbiddenKind) => forbiddenKind === verification.kind || forbiddenKind === automatable,
    );
    if (kind)
      throw new Refusal(
        'not_permitted',
        `Step ${ordinal} is of the kind ${kind}, which the policy of ${await describeVault(db, vaultId)} forbids.`,
        { kind },
      );
  }
}
