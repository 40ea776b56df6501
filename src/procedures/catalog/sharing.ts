import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { sql } from 'kysely';
import type { VaultPrincipal } from '../../access/principal-access.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { SharedFile } from '../../contract/operations/procedures.ts';
import type { Bundle } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import { fromJson } from '../../core/json.ts';
import { toPage } from '../../store/page.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { buildDeleteChange, buildDeprecateChange, buildImportChange, type ProposedChange } from './proposed-changes.ts';
import { computeStateId, isSameContent } from '../format/bundle.ts';
import {
  findProcedureRow,
  buildProcedureKey,
  SHARED_OWNER_ID,
  findProcedureVersion,
  selectProcedureVersions,
  selectVisibleProcedures,
  type ProcedureRow,
} from './queries.ts';
import type { ProcedureProposal } from './proposal-card.ts';
import { hashProposedChanges, includesAnyProcedure, isChangeDeclined, type Proposals } from './proposals.ts';
import { hashContent } from './versions.ts';
import { RETIRED_FILE } from '../format/shared-directory.ts';
import { validateBundle } from '../format/validate.ts';

type CheckoutComparison = Pick<SharedFile, 'standing' | 'reason'> & { change?: ProposedChange };

/** Whether the stored version numbered like `bundle` has the same content. A deleted version is compared by hash. */
async function hasSameContent(db: Reader, procedureRow: ProcedureRow, bundle: Bundle): Promise<boolean> {
  const row = await selectProcedureVersions(db, procedureRow)
    .select(['bundle', 'digest'])
    .where('version', '=', bundle.flow.version)
    .executeTakeFirst();
  if (!row) return false;
  return procedureRow.deleted ? hashContent(bundle) === row.digest : isSameContent(bundle, fromJson(row.bundle));
}

/** Compares a checkout's bundle with the stored procedure. */
async function compareCheckoutBundle(
  db: Reader,
  principal: VaultPrincipal,
  bundle: Bundle,
): Promise<CheckoutComparison> {
  const { scope, version } = bundle.flow;
  if (scope === 'personal')
    return { standing: 'refused', reason: 'Its scope is personal, and only project and org procedures are shared.' };
  const storedRow = await findProcedureRow(db, buildProcedureKey(principal, bundle.flow));
  const procedureRow =
    storedRow && principal.scopes.includes(storedRow.scope) && principal.scopes.includes(scope) ? storedRow : undefined;
  if (procedureRow && (await hasSameContent(db, procedureRow, bundle)))
    return { standing: procedureRow.deleted ? 'gone' : procedureRow.version === version ? 'same' : 'behind' };

  // An import may have skipped this version, but the stored lineage still lists its state id.
  const lineage = procedureRow && (await findProcedureVersion(db, procedureRow))?.bundle.lineage?.versions;
  if (lineage?.some(({ state_id }) => state_id === computeStateId(bundle)))
    return { standing: procedureRow?.deleted ? 'gone' : 'behind' };
  return { standing: 'pending', change: await buildImportChange(db, principal, bundle, 'checkout') };
}

/** Builds the change that a `line` of `RETIRED_FILE` requests, if the line refers to the latest stored version. */
async function buildRetirementChange(
  db: Reader,
  principal: VaultPrincipal,
  line: string,
): Promise<ProposedChange | undefined> {
  const [flow_id = '', version] = line.split(' ');
  const procedureRow = await findProcedureRow(db, { vault_id: principal.vaultId, flow_id, owner_id: SHARED_OWNER_ID });
  if (!procedureRow || procedureRow.deleted) return undefined;
  if (principal.role === 'viewer' || !principal.scopes.includes(procedureRow.scope)) return undefined;
  if (version !== undefined && version !== procedureRow.version) return undefined;
  const latest = await findProcedureVersion(db, procedureRow);
  if (!latest) return undefined;
  return version ? buildDeprecateChange(db, latest, version).catch(() => undefined) : buildDeleteChange(latest);
}

export type CheckoutFile = NonNullable<Input<'procedure.sync'>['files']>[number];

/** A checkout's file, with its bundle or its validation error. */
type ValidatedFile = { name: string; content: Bundle | Refusal };

/** Runs outside the transaction and yields after each file, because thousands of invalid files take seconds. */
export async function validateCheckoutFiles(files: CheckoutFile[], now: number): Promise<ValidatedFile[]> {
  const validatedFiles: ValidatedFile[] = [];
  for (const { name, document } of files) {
    try {
      validatedFiles.push({ name, content: validateBundle(document, now) });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      validatedFiles.push({ name, content: error });
    }
    await yieldToEventLoop();
  }
  return validatedFiles;
}

/** Submits one proposal for all changes in `checkout` that the store lacks, superseding any previous proposal. */
export async function proposeCheckoutChanges(
  tx: Tx,
  { approvalQueue }: Proposals,
  principal: VaultPrincipal,
  checkout: { files: ValidatedFile[]; retired: string[] },
): Promise<Reply<'procedure.sync'>> {
  const files: SharedFile[] = [];
  const pendingChanges = new Map<string, ProposedChange>();
  for (const { name, content: bundle } of checkout.files) {
    const file: SharedFile = { name, flow_id: null, standing: 'refused' };
    files.push(file);
    try {
      if (bundle instanceof Refusal) throw bundle;
      file.flow_id = bundle.flow.flow_id;
      const { change, ...syncStatus } = await compareCheckoutBundle(tx, principal, bundle);
      if (change && pendingChanges.has(change.flow_id))
        throw new Refusal('state_conflict', `Another file also defines ${change.flow_id}. Remove one of the files.`);
      if (change && (await isChangeDeclined(tx, change))) {
        if (change.base) file.standing = 'behind';
        else file.reason = 'Its import was rejected. `heed flow import FILE` resubmits it.';
        continue;
      }
      Object.assign(file, syncStatus);
      if (change) pendingChanges.set(change.flow_id, change);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      file.reason = error.message;
      if (error.code === 'tool_not_allowed') file.is_newer = true;
    }
  }
  for (const line of checkout.retired) {
    const change = await buildRetirementChange(tx, principal, line);
    if (!change || pendingChanges.has(change.flow_id) || (await isChangeDeclined(tx, change))) continue;
    pendingChanges.set(change.flow_id, change);
    files.push({ name: RETIRED_FILE, flow_id: change.flow_id, standing: 'pending' });
  }

  const amendments = [...pendingChanges.values()];
  if (amendments.length === 0) return { files, proposal_id: null };
  const topic = hashProposedChanges(amendments);
  const isWithinScope = (proposal: ProcedureProposal): boolean =>
    proposal.amendments.every(({ scopes }) => scopes.every((scope) => principal.scopes.includes(scope)));
  await approvalQueue.withdrawIf(
    tx,
    (proposal) =>
      proposal.origin === 'checkout' &&
      includesAnyProcedure(proposal, amendments) &&
      isWithinScope(proposal) &&
      hashProposedChanges(proposal.amendments) !== topic,
  );
  const intent = "The checkout's .heed/flows has changes that this Heed has not approved.";
  return {
    files,
    proposal_id: await approvalQueue.submitRequest(tx, topic, { origin: 'checkout', intent, amendments }, principal),
  };
}

async function listRetiredEntries(db: Reader, principal: VaultPrincipal): Promise<string[]> {
  const sharedQuery = selectVisibleProcedures(db, principal).where('owner_id', '=', SHARED_OWNER_ID);
  const deletedRows = await sharedQuery.select('flow_id').where('deleted', '=', 1).execute();
  const deprecatedRows = await sharedQuery
    .innerJoin('procedure_versions as old', 'procedure_id', 'procedures.id')
    .select(['flow_id', 'old.version'])
    .where('deprecated', '=', sql.lit(1))
    .where('deleted', '=', 0)
    .execute();
  return [
    ...deletedRows.map(({ flow_id }) => flow_id),
    ...deprecatedRows.map(({ flow_id, version }) => `${flow_id} ${version}`),
  ];
}

export async function listSharedProcedures(
  db: Reader,
  principal: VaultPrincipal,
  { with_bundles, limit, cursor = '' }: Input<'procedure.shared'>,
): Promise<Reply<'procedure.shared'>> {
  const unpagedRows = await selectVisibleProcedures(db, principal)
    .innerJoin('procedure_versions as latest', (join) =>
      join.onRef('procedure_id', '=', 'procedures.id').onRef('latest.version', '=', 'procedures.version'),
    )
    .select(['flow_id', 'digest'])
    .$if(with_bundles === true, (query) => query.select('bundle'))
    .where('owner_id', '=', SHARED_OWNER_ID)
    .where('deleted', '=', 0)
    .where('flow_id', '>', cursor)
    .orderBy('flow_id')
    .limit(limit + 1)
    .execute();
  const { rows, next_cursor } = toPage(unpagedRows, limit, (row) => row.flow_id);
  return {
    procedures: rows,
    retired: cursor ? [] : await listRetiredEntries(db, principal),
    next_cursor,
  };
}
