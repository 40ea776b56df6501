import lt from 'semver/functions/lt.js';
import { canUseVault, type PrincipalAccess, type VaultPrincipal } from '../../access/principal-access.ts';
import { describeVault, findVault } from '../../access/vaults.ts';
import type { Bundle, ProcedureRecord } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Scope } from '../../contract/enums.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { quoteShellArgument } from '../../core/text.ts';
import { formatTimestamp } from '../../core/timestamp.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { listGatedTools, isSameContent } from '../format/bundle.ts';
import {
  findProcedureRow,
  loadHighestVersion,
  buildProcedureKey,
  findProcedureVersion,
  type ProcedureVersion,
  type ProcedureRow,
  type ProcedureKey,
} from './queries.ts';
import { computeMinimumVersion } from '../format/diff.ts';
import { assertStepKindsAllowed } from './policy.ts';
import {
  addProcedureVersion,
  deprecateVersion,
  loadFallbackBundle,
  markProcedureDeleted,
  type VersionApproval,
} from './versions.ts';
import { createInvalidBundleError } from '../format/validate.ts';

/** One proposed change to one procedure. Stored as JSON in a proposal's `amendments`. */
export type ProposedChange = ProcedureKey & {
  /** The approver needs authority over every one of these scopes. */
  scopes: Scope[];
  /** The latest version at submission, or null for a new procedure. */
  base: { version: string; state_id: string } | null;
} & ({ action: 'save'; bundle: Bundle } | { action: 'deprecate'; version: string } | { action: 'delete' });

const toBaseReference = ({ bundle, stateId }: ProcedureVersion) => ({
  version: bundle.flow.version,
  state_id: stateId,
});

export function assertCanPropose(principal: PrincipalAccess, scope: Scope): void {
  if (!principal.scopes.includes(scope))
    throw new Refusal(
      'not_permitted',
      `You do not have the scope ${scope}. Your scopes: ${principal.scopes.join(', ') || 'none'}.`,
    );
  if (principal.role === 'viewer' && scope !== 'personal')
    throw new Refusal('not_permitted', 'A viewer may change only personal procedures.');
}

export function canApproveChange(
  person: PrincipalAccess,
  { vault_id, owner_id, scopes }: Pick<ProposedChange, 'vault_id' | 'owner_id' | 'scopes'>,
): boolean {
  const isAllowedByScope = {
    personal: person.id === owner_id,
    project: person.role !== 'viewer',
    org: person.role === 'operator',
  };
  return (
    canUseVault(person, vault_id) && scopes.every((scope) => person.scopes.includes(scope) && isAllowedByScope[scope])
  );
}

const createReservedIdError = (flowId: string) =>
  new Refusal('flow_id_reserved', `${flowId} was deleted, and its id cannot be used again. Choose another flow_id.`);

/** Finds the version that `flow` would replace. A conflict with a hidden procedure is detected only at approval. */
export async function findVersionToReplace(
  db: Reader,
  principal: VaultPrincipal,
  flow: ProcedureRecord,
): Promise<ProcedureVersion | undefined> {
  assertCanPropose(principal, flow.scope);
  const procedureRow = await findProcedureRow(db, buildProcedureKey(principal, flow));
  if (!procedureRow || !principal.scopes.includes(procedureRow.scope)) return undefined;
  if (procedureRow.deleted) throw createReservedIdError(flow.flow_id);
  return findProcedureVersion(db, procedureRow);
}

export function assertContentChanged(currentVersion: ProcedureVersion | undefined, bundle: Bundle): void {
  if (!currentVersion || !isSameContent(currentVersion.bundle, bundle)) return;
  const { flow_id, version } = currentVersion.procedureRow;
  throw new Refusal(
    'state_conflict',
    `The proposal changes nothing: this vault already has ${flow_id} with the same content, at version ${version}.`,
    { state_id: currentVersion.stateId, version, unchanged: true },
  );
}

async function assertSufficientVersionBump(
  db: Reader,
  currentVersion: ProcedureVersion,
  nextBundle: Bundle,
): Promise<void> {
  const { version, bump, cause } = computeMinimumVersion(
    currentVersion.bundle,
    nextBundle,
    await loadHighestVersion(db, currentVersion.procedureRow),
  );
  if (!lt(nextBundle.flow.version, version)) return;
  const explanation = cause
    ? `${cause.ordinal ? `step ${cause.ordinal}` : 'the procedure'} ${cause.why}, which is a ${bump.toUpperCase()} change`
    : 'it needs an increment';
  const issues = [
    {
      path: 'flow.version',
      message: `must be at least ${version}: ${explanation} from ${currentVersion.bundle.flow.version}`,
    },
  ];
  throw new Refusal('flow_invalid', createInvalidBundleError(issues).message, {
    faults: issues,
    required_bump: bump,
    required_version: version,
  });
}

export async function buildSaveChange(
  db: Reader,
  procedureKey: ProcedureKey,
  bundle: Bundle,
  currentVersion: ProcedureVersion | undefined,
): Promise<ProposedChange> {
  await assertStepKindsAllowed(db, procedureKey.vault_id, bundle.steps);
  if (currentVersion) await assertSufficientVersionBump(db, currentVersion, bundle);
  const scopes = deduplicateValues([bundle.flow.scope, currentVersion?.procedureRow.scope ?? bundle.flow.scope]);
  return {
    ...procedureKey,
    scopes,
    base: currentVersion ? toBaseReference(currentVersion) : null,
    action: 'save',
    bundle,
  };
}

export function buildDeleteChange(latest: ProcedureVersion): ProposedChange {
  const { vault_id, flow_id, owner_id, scope } = latest.procedureRow;
  return { vault_id, flow_id, owner_id, scopes: [scope], base: toBaseReference(latest), action: 'delete' };
}

/** `scopes` includes the scope of the fallback version, which can differ from the latest version's. */
export async function buildDeprecateChange(
  db: Reader,
  latest: ProcedureVersion,
  version: string,
): Promise<ProposedChange> {
  const scopes = deduplicateValues([
    latest.procedureRow.scope,
    (await loadFallbackBundle(db, latest.procedureRow, version)).flow.scope,
  ]);
  return { ...buildDeleteChange(latest), scopes, action: 'deprecate', version };
}

/** Sets `updated` and `lineage` on an edited bundle, replacing the author's values. */
export function buildSuccessorBundle(
  { flow, steps }: Bundle,
  currentVersion: ProcedureVersion | undefined,
  now: number,
  externalRef?: string | null,
): Bundle {
  const previousLineage = currentVersion?.bundle.lineage;
  const external_ref = externalRef ?? previousLineage?.external_ref;
  const versions = [...(previousLineage?.versions ?? []), ...(currentVersion ? [toBaseReference(currentVersion)] : [])];
  const lineage = { versions, ...(external_ref && { external_ref }) };
  return {
    flow: { ...flow, updated: formatTimestamp(now) },
    steps,
    ...((currentVersion ?? external_ref) && { lineage }),
  };
}

export async function assertToolsAllowed(db: Reader, vaultId: string, bundle: Bundle): Promise<void> {
  const allowedTools = (await findVault(db, vaultId))?.tools ?? [];
  const tools = listGatedTools(bundle).filter((tool) => !allowedTools.includes(tool));
  if (tools.length > 0) {
    const command = `heed allow ${tools.map((tool) => `--tool ${quoteShellArgument(tool)}`).join(' ')}`;
    throw new Refusal(
      'tool_not_allowed',
      `${bundle.flow.flow_id} references tools that are not on the allowlist of ${await describeVault(db, vaultId)}. To request them: ${command}`,
      { tools },
    );
  }
}

/** An import keeps its timestamp and lineage, but may reference only tools on the vault's allowlist. */
export async function buildImportChange(
  db: Reader,
  principal: VaultPrincipal,
  bundle: Bundle,
  origin: 'import' | 'checkout' = 'import',
): Promise<ProposedChange> {
  const currentVersion = await findVersionToReplace(db, principal, bundle.flow);
  // A vault must reach the checkout's version number even if the versions in between cancel out.
  if (origin !== 'checkout') assertContentChanged(currentVersion, bundle);
  await assertToolsAllowed(db, principal.vaultId, bundle);
  if (currentVersion && !lt(currentVersion.procedureRow.version, bundle.flow.version)) {
    throw new Refusal(
      'state_conflict',
      `This vault already has ${bundle.flow.flow_id} at version ${currentVersion.procedureRow.version}. To import this file, give it a higher version. To keep the stored version, omit the file, or remove it from .heed/flows.`,
    );
  }
  return buildSaveChange(db, buildProcedureKey(principal, bundle.flow), bundle, currentVersion);
}

/** Applies an approved change, and returns the procedure's previous row. */
export async function applyProposedChange(
  tx: Tx,
  change: ProposedChange,
  approval: VersionApproval,
): Promise<ProcedureRow | undefined> {
  const { flow_id, base } = change;
  const procedureRow = await findProcedureRow(tx, change);
  const isVersionTaken =
    procedureRow &&
    change.action === 'save' &&
    !lt(await loadHighestVersion(tx, procedureRow), change.bundle.flow.version);
  if (procedureRow?.deleted || procedureRow?.version !== base?.version || isVersionTaken) {
    throw new Refusal(
      'state_conflict',
      `The proposal is not based on the latest version of ${flow_id}. Reject it, so that it can be resubmitted.`,
    );
  }
  if (change.action === 'save') await addProcedureVersion(tx, change, change.bundle, approval);
  else if (procedureRow && change.action === 'deprecate') await deprecateVersion(tx, procedureRow, change.version);
  else if (procedureRow) await markProcedureDeleted(tx, procedureRow);
  return procedureRow;
}
