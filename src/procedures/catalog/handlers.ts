import lt from 'semver/functions/lt.js';
import { authorizeVaultAccess, type VaultPrincipal } from '../../access/principal-access.ts';
import type { OperationHandlers, Input } from '../../contract/operations/index.ts';
import type { procedureOperations } from '../../contract/operations/procedures.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Reader } from '../../store/store.ts';
import { buildDeleteChange, buildDeprecateChange, buildImportChange, assertCanPropose } from './proposed-changes.ts';
import { requireProcedure, selectVisibleProcedures, type ProcedureVersion } from './queries.ts';
import { diffBundles } from '../format/diff.ts';
import { convertFile, loadProcedureSource, validateProcedureText } from './editing.ts';
import { listProcedures, listVersions } from './listing.ts';
import { createListChangeHandlers } from './list-changes.ts';
import { createVaultHandlerWrappers } from './vault-access.ts';
import type { Mirrors } from '../mirror/mirrors.ts';
import { buildProjection } from '../format/projection/fidelity.ts';
import type { Proposals } from './proposals.ts';
import type { CheckoutSync } from './checkout-sync.ts';
import { listSharedProcedures } from './sharing.ts';
import { proposeStarterUpdates } from './starters/starter-updates.ts';
import { validateBundle } from '../format/validate.ts';

/** Returns the procedure's latest version. Throws unless `principal` may propose changes to the procedure. */
async function requireEditableProcedure(
  db: Reader,
  principal: VaultPrincipal,
  input: Input<'procedure.get'>,
): Promise<ProcedureVersion> {
  const latest = await requireProcedure(db, principal, { ...input, version: undefined });
  assertCanPropose(principal, latest.procedureRow.scope);
  return latest;
}

export function createProcedureHandlers(
  { store, clock }: Runtime,
  proposals: Proposals,
  mirrors: Mirrors,
  checkoutSync: CheckoutSync,
): OperationHandlers<typeof procedureOperations> {
  const { withReadAccess, withWriteAccess } = createVaultHandlerWrappers(store);
  return {
    ...createListChangeHandlers(store),

    'procedure.list': withReadAccess(listProcedures),

    'procedure.get': withReadAccess(async (db, principal, input) => {
      const { bundle, stateId } = await requireProcedure(db, principal, input);
      return {
        schema: 'knowtation.flow_get/v0',
        vault_id: principal.vaultId,
        flow: bundle.flow,
        steps: bundle.steps,
        state_id: stateId,
      };
    }),

    'procedure.versions': withReadAccess(listVersions),

    'procedure.diff': withReadAccess(async (db, principal, input) => {
      const fromVersion = await requireProcedure(db, principal, { ...input, version: input.from });
      return { changes: diffBundles(fromVersion.bundle, (await requireProcedure(db, principal, input)).bundle) };
    }),

    'procedure.source': withReadAccess(loadProcedureSource),

    'procedure.convert': withReadAccess((_db, _principal, input) => Promise.resolve(convertFile(input, clock.now()))),

    'procedure.validate': withReadAccess((db, principal, input) =>
      validateProcedureText(db, principal, input, clock.now()),
    ),

    'procedure.export': withReadAccess(
      async (db, principal, input) => (await requireProcedure(db, principal, input)).bundle,
    ),

    'procedure.project': withReadAccess(async (db, principal, input) => {
      const { procedureRow, bundle } = await requireProcedure(db, principal, input);
      const staleness = {
        stale: lt(bundle.flow.version, procedureRow.version),
        projection_version: bundle.flow.version,
        latest_version: procedureRow.version,
      };
      return {
        schema: 'knowtation.flow_project/v0',
        vault_id: principal.vaultId,
        projection: buildProjection(bundle, input.harness),
        staleness,
      };
    }),

    'procedure.propose': withWriteAccess((tx, principal, { flow, steps, ...input }) =>
      proposals.propose(tx, principal, validateBundle({ flow, steps }, clock.now()), input, clock.now()),
    ),

    'procedure.import': withWriteAccess(
      async (tx, principal, { flow, steps, lineage, intent = 'It was imported from a bundle.' }) =>
        proposals.submitChange(
          tx,
          principal,
          'import',
          intent,
          await buildImportChange(tx, principal, validateBundle({ flow, steps, lineage }, clock.now())),
        ),
    ),

    'procedure.deprecate': withWriteAccess(async (tx, principal, input) => {
      const { version, intent } = input;
      const latest = await requireEditableProcedure(tx, principal, input);
      if ((await requireProcedure(tx, principal, input)).deprecated)
        throw new Refusal('state_conflict', `Version ${version} is already deprecated.`);
      return proposals.submitChange(tx, principal, 'edit', intent, await buildDeprecateChange(tx, latest, version));
    }),

    'procedure.delete': withWriteAccess(async (tx, principal, input) =>
      proposals.submitChange(
        tx,
        principal,
        'edit',
        input.intent,
        buildDeleteChange(await requireEditableProcedure(tx, principal, input)),
      ),
    ),

    'procedure.shared': withReadAccess(listSharedProcedures),
    async 'procedure.sync'({ vault_id, files, retired, fingerprint }, { caller }) {
      const principal = await store.read((db) => authorizeVaultAccess(db, caller, vault_id));
      if (files) return checkoutSync.syncFiles(principal, { files, retired }, fingerprint);
      return (
        (await checkoutSync.findResult(principal, fingerprint)) ?? { files: [], proposal_id: null, needs_files: true }
      );
    },

    async 'procedure.starters'({ vault_id, test_command: testCommand }, { caller }) {
      const requester = await store.read((db) => authorizeVaultAccess(db, caller, vault_id));
      assertCanPropose(requester, 'project');
      return {
        proposal_ids: await proposeStarterUpdates(store, proposals, requester.vaultId, { requester, testCommand }),
      };
    },

    async 'procedure.mirrors'({ vault_id }, { caller }) {
      const procedureRows = await store.read(async (db) =>
        selectVisibleProcedures(db, await authorizeVaultAccess(db, caller, vault_id))
          .selectAll()
          .where('mirror_path', 'is not', null)
          .execute(),
      );
      return { mirrors: await mirrors.reconcileMirrors(procedureRows) };
    },
  };
}
