import type { Scope } from '../../../src/contract/enums.ts';
import { buildHref, navigate, type Query } from '../../lib/router.ts';
import { currentUser } from '../../lib/session.ts';

export interface ProcedureRef {
  vault_id: string;
  flow_id: string;
  /** Only `personal` is needed, to select a procedure that a shared one hides. */
  scope?: 'personal' | undefined;
}

export const toProcedureRef = (
  vault_id: string,
  { flow_id, scope }: { flow_id: string; scope?: string | undefined },
): ProcedureRef => ({ vault_id, flow_id, scope: scope === 'personal' ? scope : undefined });

export const buildProcedureHref = (
  { vault_id, flow_id, scope }: ProcedureRef,
  { mode, query }: { mode?: 'edit' | 'duplicate'; query?: Query } = {},
): string => buildHref(['procedures', vault_id, flow_id, ...(mode ? [mode] : [])], { scope, ...query });

export function canPropose(scope: Scope): boolean {
  const user = currentUser.value;
  return user !== undefined && user.scopes.includes(scope) && (user.role !== 'viewer' || scope === 'personal');
}

/** Opens a new proposal's card, and returns the message for the toast. */
export function openProposal({ proposal_id }: { proposal_id: string }): string {
  navigate(buildHref(['tray', proposal_id]));
  return 'Proposed. It takes effect once it is approved.';
}
