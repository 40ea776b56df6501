import { useOperation } from '../../lib/load.ts';
import { setQuery, type Query } from '../../lib/router.ts';
import { currentUser } from '../../lib/session.ts';
import { getLastSegment } from '../../lib/text.ts';

/** Returns the vault that `query` selects, by default the user's first, and a picker if there are several vaults. */
export function useVault(query: Query) {
  const vaults = useOperation('vault.list', {}).data?.vaults ?? [];
  const vaultId = query['vault'] ?? currentUser.value?.vaults[0] ?? 'default';
  const names = vaults.map(({ vault_id, root }) => (root ? getLastSegment(root) : vault_id));
  const picker = vaults.some(({ vault_id }) => vault_id !== vaultId) && (
    <select
      aria-label="Vault"
      value={vaultId}
      onChange={(event) => setQuery({ vault: event.currentTarget.value, flow: undefined })}
    >
      {vaults.map(({ vault_id, root }, index) => (
        <option value={vault_id}>
          {names.filter((name) => name === names[index]).length > 1 ? (root ?? vault_id) : names[index]}
        </option>
      ))}
    </select>
  );
  return { vaultId, picker };
}
