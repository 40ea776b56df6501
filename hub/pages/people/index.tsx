import type { ListedPrincipal } from '../../../src/contract/operations/tokens.ts';
import { SCOPES } from '../../../src/contract/enums.ts';
import { formatCount } from '../../../src/core/text.ts';
import {
  AsyncContent,
  Badge,
  DetailRow,
  DialogButton,
  Page,
  PAGE_SIZE,
  PaginatedList,
} from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import type { PageProps } from '../../lib/router.ts';
import { canCall, currentUser } from '../../lib/session.ts';
import { findVaultLabel, type Vault } from '../../lib/vault-labels.ts';
import { AccountActions } from './account-actions.tsx';
import { AddPrincipalForm } from './add-principal.tsx';
import { isRevoked, PrincipalActions } from './principal-actions.tsx';

function describePrincipal(
  { role, project, owner_name, scopes, vaults, tokens, has_passphrase }: ListedPrincipal,
  knownVaults: Vault[],
): string {
  const credentials = [
    tokens.length > 0 && formatCount(tokens.length, 'token'),
    has_passphrase && 'a passphrase',
  ].filter(Boolean);
  const hasVaults = role !== 'core' && role !== 'operator';
  return [
    owner_name && `Belongs to ${owner_name}`,
    project ??
      (hasVaults && `Projects: ${vaults.map((vaultId) => findVaultLabel(knownVaults, vaultId)).join(', ') || 'none'}`),
    role !== 'core' && scopes.length < SCOPES.length && `Scopes: ${scopes.join(', ') || 'none'}`,
    credentials.length > 0 && `Has ${credentials.join(' and ')}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

function PrincipalRow({ principal, vaults }: { principal: ListedPrincipal; vaults: Vault[] }) {
  const { id, name, role } = principal;
  const title = (
    <>
      {name} {id === currentUser.value?.id && <Badge>you</Badge>}
      {isRevoked(principal) && <Badge tone="bad">revoked</Badge>}
    </>
  );
  return (
    <DetailRow
      lead={<Badge tone={role === 'agent' ? 'info' : role === 'core' ? 'plain' : 'person'}>{role}</Badge>}
      title={title}
      detail={describePrincipal(principal, vaults)}
    >
      <PrincipalActions principal={principal} />
    </DetailRow>
  );
}

export default function PeoplePage({ query: { cursor } }: PageProps) {
  const vaults = useOperation('vault.list', {}).data?.vaults ?? [];
  const actions = (
    <>
      <AccountActions />
      <DialogButton label="Add" title="Add a person, agent or service" operation="principal.add" isPrimary>
        {(closeDialog) => <AddPrincipalForm vaults={vaults} onClose={closeDialog} />}
      </DialogButton>
    </>
  );
  return (
    <Page
      title="People"
      subtitle={
        canCall('principal.add')
          ? 'The people, agents and services that may use this Heed.'
          : 'You and your agents. An operator manages everyone else.'
      }
      actions={actions}
    >
      <AsyncContent state={useOperation('principal.list', { limit: PAGE_SIZE, cursor })}>
        {({ principals, next_cursor }) => (
          <PaginatedList cursor={next_cursor} empty={null}>
            {principals.map((principal) => (
              <PrincipalRow key={principal.id} principal={principal} vaults={vaults} />
            ))}
          </PaginatedList>
        )}
      </AsyncContent>
    </Page>
  );
}
