import { matchesPassphrase } from '../../access/passphrases.ts';
import { findFirstOperator } from '../../access/principals.ts';
import { findTokenPrincipal } from '../../access/tokens.ts';
import { isToken, type Caller } from '../../contract/caller.ts';
import { Refusal } from '../../contract/refusal.ts';
import { sha256 } from '../../core/digest.ts';
import { tryReadSqliteStore } from '../../store/sqlite/files.ts';

/** Returns undefined if the store is unreadable or has no operator. */
function loadCredentials(storePath: string, token: string) {
  return tryReadSqliteStore(storePath, async (db) => {
    const operator = await findFirstOperator(db);
    return operator && { operator, tokenPrincipal: await findTokenPrincipal(db, sha256(token)) };
  });
}

/**
 * Works without a daemon. The backup's credentials apply only if the current store has no readable operator. Otherwise
 * anyone could become the operator by restoring their own store.
 */
export async function authenticateOperator(secret: string, currentPath: string, backupPath: string): Promise<Caller> {
  const token = secret.trim();
  const current = await loadCredentials(currentPath, token);
  const { operator, tokenPrincipal } = current ?? (await loadCredentials(backupPath, token)) ?? {};
  if (tokenPrincipal && (tokenPrincipal.expires_at ?? Infinity) > Date.now()) {
    if (tokenPrincipal.role === 'operator') return tokenPrincipal;
    throw new Refusal('not_permitted', 'Only the operator can do this.');
  }
  if (operator && !isToken(token) && (await matchesPassphrase(secret, operator.passphrase_hash))) return operator;
  const source = current ? '' : ' in the backup, which is used because the current store has no readable operator';
  throw new Refusal('unauthenticated', `That is not the operator's passphrase or token${source}.`);
}
