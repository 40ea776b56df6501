import { basename } from 'node:path';
import type { Reply } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { deduplicateValues } from '../core/collections.ts';
import { generateId } from '../core/digest.ts';
import { fromJson, toJson } from '../core/json.ts';
import { escapeLine } from '../core/text.ts';
import type { Schema } from '../store/schema.ts';
import { readSetting, writeSetting } from '../store/settings.ts';
import type { Reader, Tx } from '../store/store.ts';
import { recordAuditEntry, type Actor } from './audit.ts';

export const DEFAULT_VAULT_ID = 'default';
const DEFAULT_VAULT_USED_SETTING = 'default_vault_used';

export type Vault = Reply<'vault.add'>;

const toVault = (row: Schema['vaults']): Vault => ({
  ...row,
  tools: fromJson(row.tools),
  policy: fromJson(row.policy),
});

export async function findVault(db: Reader, vaultId: string): Promise<Vault | undefined> {
  const row = await db.selectFrom('vaults').selectAll().where('vault_id', '=', vaultId).executeTakeFirst();
  return row && toVault(row);
}

/** Names a vault after its project, because users do not choose ids such as `default`. */
export async function describeVault(db: Reader, vaultId: string): Promise<string> {
  const row = await db.selectFrom('vaults').select('root').where('vault_id', '=', vaultId).executeTakeFirst();
  if (!row?.root) return `the ${vaultId} vault`;
  return `the project ${escapeLine(vaultId === DEFAULT_VAULT_ID ? basename(row.root) : vaultId)}`;
}

const findVaultByRoot = (db: Reader, root: string) =>
  db.selectFrom('vaults').select('vault_id').where('root', '=', root).executeTakeFirst();

export async function listVaults(db: Reader): Promise<Vault[]> {
  return (await db.selectFrom('vaults').selectAll().orderBy('vault_id').execute()).map(toVault);
}

export async function saveVaultPolicy(tx: Tx, vaultId: string, policy: Schema['vaults']['policy']): Promise<Vault> {
  const query = tx.updateTable('vaults').set({ policy }).where('vault_id', '=', vaultId);
  return toVault(await query.returningAll().executeTakeFirstOrThrow());
}

export async function addVault(tx: Tx, vault_id: string, root: string | null): Promise<Vault> {
  const conflicting = (await findVault(tx, vault_id)) ?? (root === null ? undefined : await findVaultByRoot(tx, root));
  if (conflicting)
    throw new Refusal('state_conflict', `The vault ${conflicting.vault_id} already has that name or directory.`);
  await tx
    .insertInto('vaults')
    .values({ vault_id, root, tools: toJson([]), policy: toJson({}) })
    .execute();
  return { vault_id, root, tools: [], policy: {} };
}

/** The first project gets the default vault. Each later project gets a vault named after its directory. */
export async function ensureProjectVault(tx: Tx, root: string): Promise<{ vaultId: string; isNew: boolean }> {
  const existing = await findVaultByRoot(tx, root);
  if (existing) return { vaultId: existing.vault_id, isNew: false };
  const claimDefaultVault = tx
    .updateTable('vaults')
    .set({ root })
    .where('vault_id', '=', DEFAULT_VAULT_ID)
    .where('root', 'is', null);
  if (
    !(await readSetting(tx, DEFAULT_VAULT_USED_SETTING)) &&
    (await claimDefaultVault.executeTakeFirst()).numUpdatedRows > 0
  )
    return { vaultId: DEFAULT_VAULT_ID, isNew: true };
  const name =
    basename(root)
      .replace(/[^\w-]+/g, '-')
      .slice(0, 48) || 'project';
  const vaultId = (await findVault(tx, name)) ? generateId(name, 6) : name;
  await addVault(tx, vaultId, root);
  return { vaultId, isNew: true };
}

/** The vault keeps its procedures and runs, and no later project is given it. */
export async function detachVault(tx: Tx, vaultId: string): Promise<void> {
  await tx.updateTable('vaults').set({ root: null }).where('vault_id', '=', vaultId).execute();
  if (vaultId === DEFAULT_VAULT_ID) await writeSetting(tx, DEFAULT_VAULT_USED_SETTING, 'true');
}

/** Returns the vault's new list of allowed tools. */
async function updateTools(tx: Tx, vaultId: string, update: (tools: string[]) => string[]): Promise<string[]> {
  const { tools } = await tx
    .selectFrom('vaults')
    .select('tools')
    .where('vault_id', '=', vaultId)
    .executeTakeFirstOrThrow();
  const allowedTools = update(fromJson(tools));
  await tx
    .updateTable('vaults')
    .set({ tools: toJson(allowedTools) })
    .where('vault_id', '=', vaultId)
    .execute();
  return allowedTools;
}

/** Returns the vault's complete list of allowed tools. */
export async function allowTools(tx: Tx, vaultId: string, newTools: string[], actor: Actor): Promise<string[]> {
  await recordAuditEntry(tx, actor, 'vault.allow', vaultId, { tools: newTools });
  return updateTools(tx, vaultId, (tools) => deduplicateValues([...tools, ...newTools]).toSorted());
}

/** Returns the tools that stay allowed. */
export async function disallowTools(tx: Tx, vaultId: string, removedTools: string[], actor: Actor): Promise<string[]> {
  await recordAuditEntry(tx, actor, 'vault.disallow', vaultId, { tools: removedTools });
  return updateTools(tx, vaultId, (tools) => {
    const unknownTool = removedTools.find((tool) => !tools.includes(tool));
    if (unknownTool !== undefined)
      throw new Refusal('not_found', `${unknownTool} is not an allowed tool. \`heed op vault.list\` lists them.`);
    return tools.filter((tool) => !removedTools.includes(tool));
  });
}
