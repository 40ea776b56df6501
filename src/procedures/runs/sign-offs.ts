import { canUseVault, type PrincipalAccess } from '../../access/principal-access.ts';
import type { RunReference } from '../format/tray-items.ts';

/** A sign-off needs less authority than changing the procedure, so an editor may sign off in the org scope too. */
export function canSignStep(
  person: PrincipalAccess,
  { vault_id, owner_id, scope }: Omit<RunReference, 'run_id'>,
): boolean {
  const hasAuthority =
    scope === 'personal' ? person.id === owner_id : person.role === 'editor' || person.role === 'operator';
  return hasAuthority && canUseVault(person, vault_id) && person.scopes.includes(scope);
}
