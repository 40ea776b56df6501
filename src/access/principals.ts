import type { ExpressionBuilder } from 'kysely';
import { isPerson, PERSON_ROLES, type Caller, type PrincipalRole } from '../contract/caller.ts';
import { normalizePrincipalName } from '../contract/principal-name.ts';
import { createFieldError, Refusal } from '../contract/refusal.ts';
import { SCOPES, type Scope } from '../contract/enums.ts';
import { deduplicateValues } from '../core/collections.ts';
import { generateId } from '../core/digest.ts';
import { toJson } from '../core/json.ts';
import { prepareQuery } from '../store/prepared.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';
import { canUseVault, loadPrincipalAccess, type PrincipalAccess } from './principal-access.ts';
import { DEFAULT_VAULT_ID } from './vaults.ts';

export interface NewPrincipal {
  name: string;
  role: PrincipalRole;
  ownerId?: string;
  project?: string;
  scopes?: Scope[] | undefined;
  vaults?: string[] | undefined;
}

/** Selects the principals that have not been removed. */
export const selectPrincipals = (db: Reader) => db.selectFrom('principals').selectAll().where('removed_at', 'is', null);

/** Whether the principal has a non-expiring token. */
export const hasToken = (eb: ExpressionBuilder<Schema, 'principals'>) =>
  eb.exists(
    eb
      .selectFrom('tokens')
      .select('hash')
      .whereRef('principal_id', '=', 'principals.id')
      .where('expires_at', 'is', null),
  );

/** Uniqueness is checked here because an index would reject the duplicate names that a 0.1.0 store may hold. */
async function chooseUniqueName(db: Reader, { name, project }: NewPrincipal): Promise<string> {
  const rows = await selectPrincipals(db).clearSelect().select('name').execute();
  const existingNames = new Set(rows.map((row) => normalizePrincipalName(row.name)));
  const isAvailable = (candidate: string): boolean => !existingNames.has(normalizePrincipalName(candidate));
  if (project === undefined) {
    if (isAvailable(name)) return name;
    throw new Refusal('state_conflict', `A principal named ${name} already exists. Choose another name.`, {
      field: 'name',
    });
  }
  // A project's agent is named after its directory, whose name may be blank or shared with another project.
  const baseName = normalizePrincipalName(name) === '' ? project : name;
  let candidate = baseName;
  for (let suffix = 2; !isAvailable(candidate); suffix++) candidate = `${baseName} (${suffix})`;
  return candidate;
}

export async function addPrincipal(tx: Tx, principal: NewPrincipal, now: number): Promise<Caller> {
  const { role, ownerId } = principal;
  const name = await chooseUniqueName(tx, principal);
  const owner = role === 'agent' ? await loadOwnerAccess(tx, ownerId ?? '') : undefined;
  const { scopes = owner?.scopes ?? [...SCOPES], vaults = [DEFAULT_VAULT_ID] } = principal;
  const excessPermissions = owner && [
    ...scopes.filter((scope) => !owner.scopes.includes(scope)),
    ...vaults.filter((vaultId) => !canUseVault(owner, vaultId)),
  ];
  if (excessPermissions?.length) {
    throw new Refusal(
      'invalid_params',
      `An agent's scopes and vaults must be a subset of those of its owner, who lacks ${excessPermissions.join(', ')}.`,
    );
  }

  const id = generateId(isPerson(role) ? 'person' : role, 16);
  await tx
    .insertInto('principals')
    .values({
      id,
      name,
      role,
      owner_id: role === 'agent' ? ownerId : null,
      project: principal.project,
      scopes: toJson(scopes),
      vaults: toJson(vaults),
      created_at: now,
    })
    .execute();
  return { id, name, role };
}

const selectPeople = (db: Reader) => selectPrincipals(db).where('role', 'in', PERSON_ROLES);

async function loadOwnerAccess(db: Reader, ownerId: string): Promise<PrincipalAccess> {
  const owner = await selectPeople(db).where('id', '=', ownerId).executeTakeFirst();
  if (!owner) throw createFieldError('owner', `owner must be a person's id; ${ownerId} is not.`);
  return loadPrincipalAccess(db, owner);
}

export function findPerson(db: Reader, name: string) {
  return selectPeople(db).where('name', '=', name).executeTakeFirst();
}

export function findFirstOperator(db: Reader) {
  return selectPeople(db)
    .where('role', '=', 'operator')
    .orderBy('created_at')
    .orderBy('id')
    .limit(1)
    .executeTakeFirst();
}

export function findProjectAgent(db: Reader, project: string): Promise<Caller | undefined> {
  return db.selectFrom('principals').select(['id', 'name', 'role']).where('project', '=', project).executeTakeFirst();
}

export async function assertActiveAgent(db: Reader, agentId: string): Promise<void> {
  const agent = await db
    .selectFrom('principals')
    .select((eb) => hasToken(eb).as('hasToken'))
    .where('id', '=', agentId)
    .where('role', '=', 'agent')
    .where('removed_at', 'is', null)
    .executeTakeFirst()
    .catch(() => {
      const message = 'The list of agents could not be read. Nothing was created; repeat the call.';
      throw new Refusal('agent_registry_unavailable', message, { retryable: true });
    });
  if (!agent) throw new Refusal('agent_unknown', `No agent has the id ${agentId}. \`heed init\` enrols one.`);
  if (!agent.hasToken)
    throw new Refusal(
      'agent_unknown',
      `Agent ${agentId} is revoked. \`heed init\` or token.rotate gives it a new token.`,
    );
}

/** Returns the ids of the principals whose activity `caller` may see, or undefined for all principals. */
export async function listVisiblePrincipalIds(db: Reader, caller: Caller): Promise<string[] | undefined> {
  if (caller.role === 'operator' || caller.role === 'core') return undefined;
  if (caller.role === 'agent') return [caller.id];
  return listOwnedPrincipalIds(db, caller.id);
}

/** Returns `personId`, followed by the ids of that person's agents. */
export async function listOwnedPrincipalIds(db: Reader, personId: string): Promise<string[]> {
  const ownedAgents = await db.selectFrom('principals').select('id').where('owner_id', '=', personId).execute();
  return [personId, ...ownedAgents.map(({ id }) => id)];
}

export async function assertAgentVisible(db: Reader, caller: Caller, agentId: string): Promise<void> {
  if ((await listVisiblePrincipalIds(db, caller))?.includes(agentId) === false)
    throw new Refusal('not_found', `There is no agent ${agentId} that you can see.`);
}

/** Lists the agents of projects first, each group by name. */
export async function listVisibleAgents(db: Reader, caller: Caller) {
  const visibleIds = await listVisiblePrincipalIds(db, caller);
  return selectPrincipals(db)
    .clearSelect()
    .select(['id', 'name', 'project'])
    .where('role', '=', 'agent')
    .$if(visibleIds !== undefined, (query) => query.where('id', 'in', visibleIds ?? []))
    .orderBy((eb) => eb('project', 'is', null))
    .orderBy('name')
    .execute();
}

const selectAgentProjects = prepareQuery((db, { agentIds }: { agentIds: string[] }) =>
  db.selectFrom('principals').select(['id', 'project']).where('id', 'in', agentIds),
);

/** Maps each agent that was enrolled for a project to that project's directory. */
export async function loadAgentProjects(db: Reader, agentIds: string[]): Promise<Map<string, string>> {
  const rows = await selectAgentProjects(db, { agentIds: deduplicateValues(agentIds) });
  return new Map(rows.flatMap(({ id, project }) => (project === null ? [] : [[id, project]])));
}
