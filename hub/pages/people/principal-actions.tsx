import { isPerson } from '../../../src/contract/caller.ts';
import type { ListedPrincipal } from '../../../src/contract/operations/tokens.ts';
import { Button, showSecret } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { currentUser } from '../../lib/session.ts';

export const isRevoked = ({ tokens, has_passphrase }: ListedPrincipal): boolean =>
  tokens.length === 0 && !has_passphrase;

export function showToken({ name, role }: Pick<ListedPrincipal, 'name' | 'role'>, token: string): void {
  const usage = isPerson(role)
    ? 'It signs in to the Hub and to the command.'
    : 'The program sends it as its bearer token.';
  showSecret({ title: `The token of ${name}`, value: token, usage });
}

function describeWorkEnd({ role }: ListedPrincipal): string {
  if (role === 'core') return 'Its token stops working.';
  return role === 'agent'
    ? 'Its token stops working, and its watches, jobs and runs end.'
    : 'Their token, passphrase, sign-ins and agents stop working, and their watches, jobs and runs end.';
}

/** Offers only what the daemon accepts from the current user for `principal`. */
export function PrincipalActions({ principal }: { principal: ListedPrincipal }) {
  const { id: principal_id, name, role, owner_id, project, tokens, has_passphrase } = principal;
  const isSelf = principal_id === currentUser.value?.id;
  const isOtherPerson = isPerson(role) && !isSelf;
  const canRotate = isSelf || role === 'core' || owner_id === currentUser.value?.id;
  const canRevoke = isSelf ? tokens.length > 0 && has_passphrase : !isRevoked(principal);
  const projectWarning = project ? ' Its project then needs heed init again.' : '';
  const tokenOperation = isOtherPerson ? 'token.issue' : 'token.rotate';
  const replacedCredentials = isOtherPerson
    ? 'their token, passphrase and sign-ins'
    : isSelf
      ? 'your token, and ends your other sign-ins'
      : 'its token';
  return (
    <>
      {(isOtherPerson || canRotate) && (
        <Button
          operation={tokenOperation}
          label={`New token for ${name}`}
          confirmMessage={`Issue ${name} a new token?`}
          confirmDetail={`It replaces ${replacedCredentials}.${projectWarning}`}
          onClick={async () => showToken(principal, (await callOperation(tokenOperation, { principal_id })).token)}
        >
          New token
        </Button>
      )}
      {canRevoke && (
        <Button
          variant="danger"
          label={`Revoke tokens of ${name}`}
          confirmMessage={isSelf ? 'Revoke your token?' : `Revoke the access of ${name}?`}
          confirmDetail={
            isSelf
              ? 'This also signs you out everywhere. Your passphrase keeps working.'
              : `${describeWorkEnd(principal)} A new token restores access.${projectWarning}`
          }
          onClick={() => callOperation('token.revoke', { principal_id }).then(() => `Revoked ${name}.`)}
        >
          Revoke tokens
        </Button>
      )}
      {!isSelf && (
        <Button
          operation="principal.remove"
          variant="danger"
          label={`Remove ${name}`}
          confirmMessage={`Remove ${name} permanently?`}
          confirmDetail={`${describeWorkEnd(principal)}${isPerson(role) ? ' Their agents and personal procedures are deleted.' : ''}${projectWarning}`}
          onClick={() => callOperation('principal.remove', { principal_id }).then(() => `Removed ${name}.`)}
        >
          Remove
        </Button>
      )}
    </>
  );
}
