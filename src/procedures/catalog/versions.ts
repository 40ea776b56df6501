// All writes to procedures are in this module. Each write follows a person's approval.
import type { Bundle } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { sha256 } from '../../core/digest.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { insertAll } from '../../store/batches.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { serializeBundleContent, serializeBundle, computeStateId, toErasedBundle } from '../format/bundle.ts';
import { toTagSearchTerm, selectProcedureVersions, type ProcedureRow, type ProcedureKey } from './queries.ts';
import { extractSearchTerms } from '../format/search-terms.ts';

async function upsertProcedureRow(tx: Tx, procedureKey: ProcedureKey, { flow, steps }: Bundle): Promise<ProcedureRow> {
  const { vault_id, flow_id, owner_id } = procedureKey;
  const latestColumns = {
    scope: flow.scope,
    version: flow.version,
    mirror_path: flow.vault_mirror_path,
    // Lists read this column, and notes can be long.
    flow: toJson({ ...flow, notes: undefined }),
  };
  const procedureRow = await tx
    .insertInto('procedures')
    .values({ vault_id, flow_id, owner_id, deleted: 0, ...latestColumns })
    .onConflict((conflict) => conflict.columns(['vault_id', 'flow_id', 'owner_id']).doUpdateSet(latestColumns))
    .returningAll()
    .executeTakeFirstOrThrow();
  tx.signal('proceduresChanged');
  const searchableTexts = [
    flow_id,
    flow.title,
    flow.summary,
    flow.notes,
    ...flow.tags,
    ...steps.flatMap((step) => [step.owned_job, step.instruction]),
  ];
  const terms = deduplicateValues([
    ...extractSearchTerms(searchableTexts.join(' ')),
    ...flow.tags.map(toTagSearchTerm),
  ]);
  await tx.deleteFrom('procedure_words').where('procedure_id', '=', procedureRow.id).execute();
  await insertAll(
    tx,
    'procedure_words',
    terms.map((word) => ({ vault_id, word, procedure_id: procedureRow.id })),
  );
  return procedureRow;
}

/** When a version was approved, and by whom. A starter has neither a proposer nor an approver. */
export interface VersionApproval {
  now: number;
  proposerId?: string | null;
  approverId?: string;
}

export async function addProcedureVersion(
  tx: Tx,
  procedureKey: ProcedureKey,
  bundle: Bundle,
  { now, proposerId, approverId }: VersionApproval,
): Promise<void> {
  const { id: procedure_id, version, scope } = await upsertProcedureRow(tx, procedureKey, bundle);
  const identity = { state_id: computeStateId(bundle), digest: sha256(serializeBundle(bundle)) };
  const approval = { approved_at: now, proposer_id: proposerId ?? null, approver_id: approverId ?? null };
  await tx
    .insertInto('procedure_versions')
    .values({ procedure_id, version, scope, ...identity, ...approval, deprecated: 0, bundle: toJson(bundle) })
    .execute();
}

/** Loads the bundle that becomes the latest if `version` is deprecated. */
export async function loadFallbackBundle(db: Reader, procedureRow: ProcedureRow, version: string): Promise<Bundle> {
  const row = await selectProcedureVersions(db, procedureRow)
    .select('bundle')
    .where('deprecated', '=', 0)
    .where('version', '!=', version)
    .orderBy('id', 'desc')
    .limit(1)
    .executeTakeFirst();
  if (row) return fromJson(row.bundle);
  throw new Refusal(
    'state_conflict',
    `${version} is the only version of ${procedureRow.flow_id} that is not deprecated. To delete the procedure: heed flow delete ${procedureRow.flow_id}`,
  );
}

export async function deprecateVersion(tx: Tx, procedureRow: ProcedureRow, version: string): Promise<void> {
  await upsertProcedureRow(tx, procedureRow, await loadFallbackBundle(tx, procedureRow, version));
  await tx
    .updateTable('procedure_versions')
    .set({ deprecated: 1 })
    .where('procedure_id', '=', procedureRow.id)
    .where('version', '=', version)
    .execute();
}

/** Reserves the id. `eraseDeletedProcedures` removes the text. */
export async function markProcedureDeleted(tx: Tx, procedureRow: ProcedureRow): Promise<void> {
  await tx.updateTable('procedures').set({ deleted: 1, mirror_path: null }).where('id', '=', procedureRow.id).execute();
  await tx.deleteFrom('procedure_words').where('procedure_id', '=', procedureRow.id).execute();
  tx.signal('proceduresChanged');
}

export const hashContent = (bundle: Bundle): string => sha256(serializeBundleContent(bundle));

/** Each `digest` becomes the hash of the version's content, which identifies the bundles that a checkout still has. */
export async function eraseVersions(tx: Tx, procedureRow: ProcedureRow): Promise<void> {
  for (const row of await selectProcedureVersions(tx, procedureRow).select(['id', 'version', 'bundle']).execute()) {
    const bundle = fromJson(row.bundle);
    const erasedBundle = toErasedBundle(bundle);
    await tx
      .updateTable('procedure_versions')
      .set({ bundle: toJson(erasedBundle), digest: hashContent(bundle) })
      .where('id', '=', row.id)
      .execute();
    if (row.version !== procedureRow.version) continue;
    await tx
      .updateTable('procedures')
      .set({ flow: toJson(erasedBundle.flow) })
      .where('id', '=', procedureRow.id)
      .execute();
  }
}
