import { isPerson, isToken, type Caller } from '../contract/caller.ts';
import type { accessOperations } from '../contract/operations/access.ts';
import type { OperationHandlers, Reply } from '../contract/operations/index.ts';
import { listCallableOperations } from '../contract/operations/invoke.ts';
import { Refusal } from '../contract/refusal.ts';
import { GATES } from '../contract/enums.ts';
import { sha256 } from '../core/digest.ts';
import { HOUR, MINUTE } from '../core/duration.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Tx } from '../store/store.ts';
import { recordAuditEntry, listAuditEntries } from './audit.ts';
import { listOpenGates, setGate } from './gates.ts';
import { AttemptLimiter } from './attempt-limiter.ts';
import { loadPrincipalAccess } from './principal-access.ts';
import { hashPassphrase, matchesPassphrase, hashRecoveryCode, setPassphrase } from './passphrases.ts';
import { addPrincipal, findPerson, findFirstOperator, selectPrincipals } from './principals.ts';
import { assertTokenIsValid, deleteSignInTokens, findTokenPrincipal, issueToken } from './tokens.ts';

const LOGIN_LIFETIME_MS = 5 * MINUTE;
const HUB_LOGIN_LIFETIME_MS = 12 * HOUR;

type SignIn = Reply<'hub.sign_in'>;

const createWrongPassphraseError = (): Refusal =>
  new Refusal(
    'unauthenticated',
    'That is not the passphrase. If it is lost, `heed passphrase reset` takes the recovery code.',
  );

export function createAccessHandlers({ store, clock }: Runtime): OperationHandlers<typeof accessOperations> {
  const attemptLimiter = new AttemptLimiter(clock);

  async function issueSignInToken(tx: Tx, person: Caller, lifetimeMs: number): Promise<SignIn> {
    const now = clock.now();
    return { token: await issueToken(tx, person, now, now + lifetimeMs), expires_at: now + lifetimeMs };
  }

  async function signInWithPassphrase(
    passphrase: string,
    name: string | undefined,
    lifetimeMs: number,
  ): Promise<SignIn> {
    const person = await store.read((db) => (name === undefined ? findFirstOperator(db) : findPerson(db, name)));
    if (!(await matchesPassphrase(passphrase, person?.passphrase_hash)) || !person) throw createWrongPassphraseError();
    return store.write(async (tx) => {
      // The passphrase may have been revoked or changed while scrypt ran.
      const current = await selectPrincipals(tx).where('id', '=', person.id).executeTakeFirst();
      if (current?.passphrase_hash !== person.passphrase_hash) throw createWrongPassphraseError();
      return issueSignInToken(tx, person, lifetimeMs);
    });
  }

  return {
    async whoami(_input, { caller }) {
      const { scopes, vaults } = await store.read((db) => loadPrincipalAccess(db, caller));
      return { id: caller.id, name: caller.name, role: caller.role, scopes, vaults };
    },

    'operation.list': async (_input, { caller }) => ({ operations: listCallableOperations(caller.role) }),

    'principal.add': ({ owner, ...principal }, { caller }) =>
      store.write(async (tx) => {
        await assertTokenIsValid(tx, caller);
        const now = clock.now();
        const newPrincipal = await addPrincipal(tx, { ...principal, ownerId: owner ?? caller.id }, now);
        await recordAuditEntry(tx, { caller, now }, 'principal.add', newPrincipal.id, {
          name: newPrincipal.name,
          role: newPrincipal.role,
        });
        return { id: newPrincipal.id, token: await issueToken(tx, newPrincipal, now) };
      }),

    'passphrase.login': ({ passphrase, name }) =>
      attemptLimiter.runAttempt(() => signInWithPassphrase(passphrase, name, LOGIN_LIFETIME_MS)),

    async 'hub.sign_in'({ secret, name }) {
      if (!isToken(secret.trim()))
        return attemptLimiter.runAttempt(() => signInWithPassphrase(secret, name, HUB_LOGIN_LIFETIME_MS));
      // Tokens cannot be guessed, so no rate limit applies. An expiring token cannot be exchanged for a later expiry.
      return store.write(async (tx) => {
        const principal = await findTokenPrincipal(tx, sha256(secret.trim()));
        if (!principal || !isPerson(principal.role) || principal.expires_at !== null)
          throw new Refusal('unauthenticated', "That is not a person's token.");
        return issueSignInToken(tx, principal, HUB_LOGIN_LIFETIME_MS);
      });
    },

    async 'hub.sign_out'({ all }, { caller }) {
      await store.write((tx) => deleteSignInTokens(tx, caller.id, all ? undefined : (caller.tokenHash ?? '')));
      return {};
    },

    async 'passphrase.change'({ passphrase }, { caller }) {
      const hash = await hashPassphrase(passphrase);
      return store.write(async (tx) => {
        await assertTokenIsValid(tx, caller);
        await recordAuditEntry(tx, { caller, now: clock.now() }, 'passphrase.change', caller.id);
        return { recovery_code: await setPassphrase(tx, caller.id, hash) };
      });
    },

    'passphrase.reset': ({ recovery_code, passphrase }) =>
      attemptLimiter.runAttempt(async () => {
        const hash = await hashPassphrase(passphrase);
        return store.write(async (tx) => {
          const person = await tx
            .selectFrom('principals')
            .select(['id', 'name', 'role'])
            .where('recovery_hash', '=', hashRecoveryCode(recovery_code))
            .executeTakeFirst();
          if (!person) throw new Refusal('unauthenticated', 'That is not a current recovery code. Each works once.');
          await recordAuditEntry(tx, { caller: person, now: clock.now() }, 'passphrase.reset', person.id);
          return { recovery_code: await setPassphrase(tx, person.id, hash) };
        });
      }),

    async 'gate.set'({ gate, open }, { caller }) {
      await store.write((tx) => setGate(tx, { gate, open }, { caller, now: clock.now() }));
      return { gate, open };
    },

    async 'gate.list'() {
      const open = await store.read(listOpenGates);
      return { gates: GATES.map((gate) => ({ gate, open: open.includes(gate) })) };
    },

    'audit.list': (page, { caller }) => store.read((db) => listAuditEntries(db, caller, page)),
  };
}
