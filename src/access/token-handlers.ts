import { isPerson, type Caller } from '../contract/caller.ts';
import type { OperationHandlers, Input, Reply } from '../contract/operations/index.ts';
import { tokenOperations } from '../contract/operations/tokens.ts';
import { createFieldError, Refusal } from '../contract/refusal.ts';
import { fromJson } from '../core/json.ts';
import { executeInBatches } from '../store/batches.ts';
import { toPage } from '../store/page.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Reader, Tx } from '../store/store.ts';
import { recordAuditEntry } from './audit.ts';
import { selectPrincipals, listVisiblePrincipalIds } from './principals.ts';
import { deleteCredentials, type Revocations } from './revocations.ts';
import { assertTokenIsValid, deleteSignInTokens, issueToken } from './tokens.ts';

const toTokenId = (hash: string): string => hash.slice(0, 16);

async function listPrincipals(
  db: Reader,
  caller: Caller,
  { limit, cursor = '' }: Input<'principal.list'>,
): Promise<Reply<'principal.list'>> {
  const visibleIds = await listVisiblePrincipalIds(db, caller);
  const principalRows = await selectPrincipals(db)
    .select((eb) =>
      eb
        .selectFrom('principals as owners')
        .select('owners.name')
        .whereRef('owners.id', '=', 'principals.owner_id')
        .as('owner_name'),
    )
    .$if(visibleIds !== undefined, (query) => query.where('id', 'in', visibleIds ?? []))
    .where('id', '<', cursor || 'z')
    .orderBy('id', 'desc')
    .limit(limit + 1)
    .execute();
  const { rows, next_cursor } = toPage(principalRows, limit, (row) => row.id);
  const permanentTokens = await executeInBatches(rows, (batch) =>
    db
      .selectFrom('tokens')
      .selectAll()
      .where('expires_at', 'is', null)
      .where(
        'principal_id',
        'in',
        batch.map(({ id }) => id),
      ),
  );
  const tokensByPrincipal = Map.groupBy(permanentTokens, (token) => token.principal_id);
  return {
    principals: rows.map(({ id, name, role, owner_id, owner_name, scopes, vaults, project, passphrase_hash }) => ({
      id,
      name,
      role,
      owner_id,
      owner_name,
      scopes: fromJson(scopes),
      vaults: fromJson(vaults),
      project,
      has_passphrase: passphrase_hash !== null,
      tokens:
        tokensByPrincipal.get(id)?.map(({ hash, created_at }) => ({ token_id: toTokenId(hash), created_at })) ?? [],
    })),
    next_cursor,
  };
}

async function loadManagedPrincipal(tx: Tx, caller: Caller, id: string) {
  await assertTokenIsValid(tx, caller);
  const principal = await selectPrincipals(tx).where('id', '=', id).executeTakeFirst();
  if (!principal || (await listVisiblePrincipalIds(tx, caller))?.includes(id) === false)
    throw new Refusal('not_found', `No principal whose tokens you can manage has the id ${id}.`);
  return principal;
}

export function createTokenHandlers(
  { store, clock }: Runtime,
  revocations: Revocations,
): OperationHandlers<typeof tokenOperations> {
  return {
    'principal.list': (page, { caller }) => store.read((db) => listPrincipals(db, caller, page)),

    'principal.remove': ({ principal_id }, { caller }) =>
      store.write(async (tx) => {
        await assertTokenIsValid(tx, caller);
        await revocations.removePrincipal(tx, principal_id, { caller, now: clock.now() });
        return {};
      }),

    'token.revoke': ({ principal_id, token_id }, { caller }) =>
      store.write(async (tx) => {
        const principal = await loadManagedPrincipal(tx, caller, principal_id);
        const permanentTokens = await tx
          .selectFrom('tokens')
          .select('hash')
          .where('principal_id', '=', principal_id)
          .where('expires_at', 'is', null)
          .execute();
        const revokedHashes = permanentTokens
          .map(({ hash }) => hash)
          .filter((hash) => token_id === undefined || toTokenId(hash) === token_id);
        if (token_id !== undefined && revokedHashes.length === 0)
          throw new Refusal('not_found', `${principal.name} has no token ${token_id}.`);
        const isLastToken = revokedHashes.length === permanentTokens.length;
        const isOwnToken = principal.id === caller.id;
        if (isLastToken && isOwnToken && !principal.passphrase_hash)
          throw new Refusal(
            'state_conflict',
            'That token is your only credential. Rotate it, or set a passphrase first.',
          );

        const actor = { caller, now: clock.now() };
        if (isLastToken && !isOwnToken) {
          await revocations.revokePrincipal(tx, principal_id, actor);
        } else {
          await executeInBatches(revokedHashes, (batch) => tx.deleteFrom('tokens').where('hash', 'in', batch));
          await deleteSignInTokens(tx, principal_id);
        }
        await recordAuditEntry(tx, actor, 'token.revoke', principal_id, { name: principal.name });
        return {};
      }),

    'token.issue': ({ principal_id }, { caller }) =>
      store.write(async (tx) => {
        const now = clock.now();
        const person = await loadManagedPrincipal(tx, caller, principal_id);
        if (!isPerson(person.role) || person.id === caller.id) {
          const message = `principal_id must name another person. Use token.rotate for ${person.name}.`;
          throw createFieldError('principal_id', message);
        }
        // Whoever holds the lost token may have used it to set a passphrase.
        await deleteCredentials(tx, [person.id]);
        await recordAuditEntry(tx, { caller, now }, 'token.issue', person.id, { name: person.name });
        return { token: await issueToken(tx, person, now) };
      }),

    'token.rotate': ({ principal_id }, { caller }) =>
      store.write(async (tx) => {
        const principal = await loadManagedPrincipal(tx, caller, principal_id);
        // The new token would give `caller` access to another person's personal procedures.
        if (principal.role !== 'core' && (principal.owner_id ?? principal.id) !== caller.id)
          throw new Refusal(
            'not_permitted',
            'Only the owner of a token can rotate it. You can revoke it, or give a person a new token with token.issue.',
          );
        // Also deletes sign-in tokens, except the caller's, whose client must still display the new token.
        await tx
          .deleteFrom('tokens')
          .where('principal_id', '=', principal_id)
          .where((eb) => eb('expires_at', 'is', null).or('hash', '!=', caller.tokenHash ?? ''))
          .execute();
        await recordAuditEntry(tx, { caller, now: clock.now() }, 'token.rotate', principal_id, {
          name: principal.name,
        });
        tx.signal('tokenRevoked');
        return { token: await issueToken(tx, principal, clock.now()) };
      }),
  };
}
