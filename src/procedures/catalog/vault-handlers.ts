import { recordAuditEntry, type Actor } from '../../access/audit.ts';
import { canUseVault, loadPrincipalAccess } from '../../access/principal-access.ts';
import {
  addVault,
  allowTools,
  describeVault,
  disallowTools,
  findVault,
  listVaults,
  saveVaultPolicy,
} from '../../access/vaults.ts';
import type { OperationHandlers } from '../../contract/operations/index.ts';
import type { vaultOperations } from '../../contract/operations/vaults.ts';
import { sha256 } from '../../core/digest.ts';
import { toJson, type Json } from '../../core/json.ts';
import { formatCount, formatSection } from '../../core/text.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Tx } from '../../store/store.ts';
import type { ApprovalQueue, Tray } from '../../tray/tray.ts';
import { resolveExistingRoot } from '../../watches/index.ts';
import { createVaultHandlerWrappers } from './vault-access.ts';

type ToolRequest = { vault_id: string; tools: string[] };

export function createVaultHandlers(
  { store, clock }: Runtime,
  tray: Tray,
  forbiddenPaths: readonly string[],
): OperationHandlers<typeof vaultOperations> {
  const toolRequests: ApprovalQueue<ToolRequest> = tray.createQueue('tools', {
    canDecide: (person) => person.role === 'operator',
    buildCard: async (db, { vault_id, tools }) => ({
      title: `Allow ${formatCount(tools.length, 'tool')} in ${await describeVault(db, vault_id)}`,
      text: formatSection('Imported procedures could then name these. Each import is still reviewed', tools),
    }),
    approve: applyToolRequest,
  });

  async function applyToolRequest(tx: Tx, { vault_id, tools }: ToolRequest, actor: Actor): Promise<void> {
    const allowedTools = await allowTools(tx, vault_id, tools, actor);
    await toolRequests.approveIf(
      tx,
      (request) => request.vault_id === vault_id && request.tools.every((tool) => allowedTools.includes(tool)),
    );
  }

  return {
    'vault.add': ({ vault_id, root }, { caller }) =>
      store.write(async (tx) => {
        const rootDirectory = root ? resolveExistingRoot(root, 'root', forbiddenPaths) : null;
        await recordAuditEntry(tx, { caller, now: clock.now() }, 'vault.add', vault_id, { root: rootDirectory });
        return addVault(tx, vault_id, rootDirectory);
      }),

    'vault.list': (_input, { caller }) =>
      store.read(async (db) => {
        const principal = await loadPrincipalAccess(db, caller);
        return { vaults: (await listVaults(db)).filter(({ vault_id }) => canUseVault(principal, vault_id)) };
      }),

    'vault.allow': createVaultHandlerWrappers(store).withWriteAccess(async (tx, principal, { tools }) => {
      const request = { vault_id: principal.vaultId, tools };
      if (principal.role === 'agent')
        return {
          status: 'proposed',
          proposal_id: await toolRequests.submitRequest(
            tx,
            sha256(toJson([principal.id, request])),
            request,
            principal,
          ),
        };
      await applyToolRequest(tx, request, { caller: principal, now: clock.now() });
      return { status: 'approved' };
    }),

    'vault.disallow': createVaultHandlerWrappers(store).withWriteAccess(async (tx, principal, { tools }) => ({
      tools: await disallowTools(tx, principal.vaultId, tools, { caller: principal, now: clock.now() }),
    })),

    'vault.policy': createVaultHandlerWrappers(store).withWriteAccess(
      async (tx, principal, { vault_id: _vaultId, ...changes }) => {
        const policy = toJson({ ...(await findVault(tx, principal.vaultId))?.policy, ...changes });
        await recordAuditEntry(
          tx,
          { caller: principal, now: clock.now() },
          'vault.policy',
          principal.vaultId,
          changes as Json,
        );
        return saveVaultPolicy(tx, principal.vaultId, policy);
      },
    ),
  };
}
