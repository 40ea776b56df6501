// Proposes this release's starters to a vault that has older ones, or ones that no longer fit its checkout.
import gt from 'semver/functions/gt.js';
import type { VaultPrincipal } from '../../../access/principal-access.ts';
import { findVault, listVaults } from '../../../access/vaults.ts';
import type { Bundle } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { sha256 } from '../../../core/digest.ts';
import { toJson } from '../../../core/json.ts';
import type { Reader, Store } from '../../../store/store.ts';
import { serializeBundleContent } from '../../format/bundle.ts';
import { computeMinimumVersion } from '../../format/diff.ts';
import type { ProcedureProposal } from '../proposal-card.ts';
import { hashProposedChanges, includesAnyProcedure, isTopicDeclined, type Proposals } from '../proposals.ts';
import { buildSaveChange, buildSuccessorBundle, type ProposedChange } from '../proposed-changes.ts';
import { loadHighestVersion, type ProcedureVersion } from '../queries.ts';
import { buildStarter, type Hosting, type StarterOptions } from './build-starters.ts';
import { inspectCheckout } from './inspect-checkout.ts';
import { findTestCommand, isEdited, listStoredStarters, type StoredStarter } from './stored-starters.ts';

const HOSTING_DESCRIPTIONS: Record<Hosting, string> = {
  github: 'a repository on GitHub',
  gitlab: 'a repository on GitLab',
  git: 'a repository with no remote on GitHub or GitLab',
  none: 'a directory that is not a git repository',
};

const EDITED_WARNING =
  'This procedure was edited here. Approval replaces those edits, which stay in its earlier versions. To keep them, reject this and copy the checks with `heed flow edit`.';

interface StarterUpdate {
  change: ProposedChange;
  declineTopic: string;
  replacesEdits: boolean;
}

/** From `heed init`, which also adapts this release's unedited starters to the checkout. */
export interface RefitRequest {
  requester: VaultPrincipal;
  testCommand: string[] | undefined;
}

/** The new version has the starter's timestamp, and the stored procedure's scope and mirror. */
async function buildUpdateChange(db: Reader, latest: ProcedureVersion, starter: Bundle): Promise<ProposedChange> {
  const { procedureRow, bundle: previous } = latest;
  const { vault_id, flow_id, owner_id } = procedureRow;
  const { scope, vault_mirror_path } = previous.flow;
  const next = { ...buildSuccessorBundle(starter, latest, 0), flow: { ...starter.flow, scope, vault_mirror_path } };
  const { version } = computeMinimumVersion(previous, next, await loadHighestVersion(db, procedureRow));
  if (gt(version, next.flow.version)) next.flow.version = version;
  return buildSaveChange(db, { vault_id, flow_id, owner_id }, next, latest);
}

async function planUpdate(
  db: Reader,
  { latest, isOutdated }: StoredStarter,
  options: StarterOptions,
): Promise<StarterUpdate | undefined> {
  const { vault_id, flow_id } = latest.procedureRow;
  const starter = buildStarter(flow_id, options);
  const content = serializeBundleContent(starter);
  // A rejected release stays rejected, whatever happens to the procedure or the checkout afterwards.
  const declineTopic = sha256(toJson([vault_id, flow_id, isOutdated ? starter.flow.version : content]));
  if (content === serializeBundleContent(latest.bundle) || (await isTopicDeclined(db, declineTopic))) return undefined;
  const replacesEdits = isEdited(latest.bundle);
  if (!isOutdated && (replacesEdits || latest.bundle.flow.updated !== starter.flow.updated)) return undefined;
  return { change: await buildUpdateChange(db, latest, starter), declineTopic, replacesEdits };
}

/** A vault's policy or its stored test command can make a starter invalid, which must not stop the daemon's start. */
function skipIfRefused(error: unknown): undefined {
  if (error instanceof Refusal) return undefined;
  throw error;
}

function buildProposal(updates: StarterUpdate[], hosting: Hosting): ProcedureProposal {
  const lines = [
    `These are Heed's current starters for ${HOSTING_DESCRIPTIONS[hosting]}. Open runs keep their version.`,
    ...(updates.some(({ replacesEdits }) => replacesEdits) ? [EDITED_WARNING] : []),
  ];
  return {
    origin: 'starter',
    intent: lines.join('\n'),
    amendments: updates.map(({ change }) => change),
    declineTopics: updates.map(({ declineTopic }) => declineTopic),
  };
}

/** Returns the ids of the pending proposals: one for the unedited starters, and one for each edited starter. */
export async function proposeStarterUpdates(
  store: Store,
  { approvalQueue }: Proposals,
  vaultId: string,
  refit?: RefitRequest,
): Promise<string[]> {
  const isEligible = ({ latest, isOutdated }: StoredStarter): boolean =>
    refit ? refit.requester.scopes.includes(latest.procedureRow.scope) : isOutdated;
  const root = await store.read(async (db) =>
    (await listStoredStarters(db, vaultId)).some(isEligible) ? (await findVault(db, vaultId))?.root : null,
  );
  const checkout = root && (await inspectCheckout(store, root));
  if (!checkout) return [];

  return store.write(async (tx) => {
    const storedStarters = await listStoredStarters(tx, vaultId);
    const [vaultCommand] = storedStarters.flatMap(({ latest }) => [findTestCommand(latest.bundle)].filter(Boolean));
    const updates: StarterUpdate[] = [];
    for (const storedStarter of storedStarters.filter(isEligible)) {
      const { bundle } = storedStarter.latest;
      const testCommand = refit?.testCommand ?? findTestCommand(bundle) ?? vaultCommand;
      const update = await planUpdate(tx, storedStarter, { ...checkout, testCommand }).catch(skipIfRefused);
      if (update) updates.push(update);
    }
    const groups = Map.groupBy(updates, ({ change, replacesEdits }) => replacesEdits && change.flow_id);
    const proposalIds: string[] = [];
    for (const group of groups.values()) {
      const proposal = buildProposal(group, checkout.hosting);
      const topic = hashProposedChanges(proposal.amendments);
      await approvalQueue.withdrawIf(
        tx,
        (other) =>
          other.origin === 'starter' &&
          includesAnyProcedure(other, proposal.amendments) &&
          hashProposedChanges(other.amendments) !== topic,
      );
      proposalIds.push(await approvalQueue.submitRequest(tx, topic, proposal, refit?.requester ?? null));
    }
    return proposalIds;
  });
}

export async function proposeStarterUpgrades(store: Store, proposals: Proposals): Promise<void> {
  for (const { vault_id, root } of await store.read(listVaults))
    if (root !== null) await proposeStarterUpdates(store, proposals, vault_id);
}
