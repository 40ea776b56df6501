import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { recordAuditEntry, type Actor } from '../../access/audit.ts';
import { hashPassphrase, setPassphrase } from '../../access/passphrases.ts';
import { addPrincipal, findProjectAgent, findFirstOperator } from '../../access/principals.ts';
import { deleteProject, findProject, loadProjects, loadUsableVaultIds, saveProject } from '../../access/projects.ts';
import type { Revocations } from '../../access/revocations.ts';
import { assertLocalCaller } from '../../access/locality.ts';
import { assertTokenIsValid, issueToken } from '../../access/tokens.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Project } from '../../contract/directory-bounds.ts';
import type { Handlers, OperationHandlers, Input, Reply } from '../../contract/operations/index.ts';
import type { ListedProject, projectOperations } from '../../contract/operations/projects.ts';
import { Refusal } from '../../contract/refusal.ts';
import { quoteShellArgument } from '../../core/text.ts';
import { readDirectoryIdentity } from '../../host/directory-policy.ts';
import { inspectCheckout, type CheckoutFacts } from '../../procedures/catalog/starters/inspect-checkout.ts';
import { seedProject } from '../../procedures/catalog/starters/seed-project.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { buildBoundsRequest } from '../../watches/bounds/bounds-handlers.ts';
import type { BoundsService } from '../../watches/bounds/bounds-service.ts';
import { resolveExistingRoot, resolvePathField } from '../../watches/bounds/bounds.ts';
import { endOutOfBoundsWatches } from '../../watches/bounds/end-out-of-bounds.ts';
import type { WatchDependencies } from '../../watches/dependencies.ts';
import { findSeparateGitDirectory } from './find-git-directory.ts';
import { moveProject } from './move-project.ts';

/** Prefers the path as given, because the old path of a moved project may now be a link to the new one. */
async function findProjectByPath(db: Reader, path: string, field: string): Promise<Project | undefined> {
  return (await findProject(db, path)) ?? findProject(db, resolvePathField(path, field).path);
}

async function getProjectByPath(db: Reader, path: string, field: string): Promise<Project> {
  const project = await findProjectByPath(db, path, field);
  if (project) return project;
  throw new Refusal('not_found', `${path} is not a project's main checkout. \`heed projects list\` shows those.`);
}

async function createFirstOperator(tx: Tx, now: number): Promise<{ operator: Caller; operator_token: string }> {
  if (await findFirstOperator(tx))
    throw new Refusal('not_permitted', 'This Heed has an operator, who must run `heed init`.');
  const operator = await addPrincipal(tx, { name: 'operator', role: 'operator' }, now);
  tx.signal('setupCompleted');
  return { operator, operator_token: await issueToken(tx, operator, now) };
}

export function createProjectHandlers(
  dependencies: WatchDependencies,
  bounds: BoundsService,
  revocations: Revocations,
): OperationHandlers<typeof projectOperations> & Pick<Handlers, 'bounds.card'> {
  const { store, clock, policies, forbidden } = dependencies;

  async function describeNewProject(db: Reader, path: string) {
    const root = resolvePathField(path, 'project').path;
    return { root, gitDirectory: findSeparateGitDirectory(await policies.loadForVaults(db, []), root) };
  }

  /** Registers the project if it is new, and returns its agent. */
  async function initializeProject(
    tx: Tx,
    input: Input<'project.init'>,
    actor: Actor,
    checkout: CheckoutFacts | undefined,
  ): Promise<Caller> {
    const { root, gitDirectory } = await describeNewProject(tx, input.project);
    const isNewProject = !(await findProject(tx, root));
    const vaultId = await seedProject(tx, { ...input, project: root }, actor, checkout);
    if (isNewProject) await saveProject(tx, { vaultId, gitDirectory, rootIdentity: readDirectoryIdentity(root) });
    await bounds.allow(tx, { roots: input.roots, hosts: input.hosts, vaults: [vaultId] }, actor, isNewProject);
    await endOutOfBoundsWatches(tx, dependencies);
    const newAgent = { name: basename(root) || root, role: 'agent', ownerId: actor.caller.id, project: root } as const;
    const agent =
      (await findProjectAgent(tx, root)) ?? (await addPrincipal(tx, { ...newAgent, vaults: [vaultId] }, actor.now));
    await recordAuditEntry(tx, actor, 'project.init', root, { agent_id: agent.id });
    return agent;
  }

  /** After its project is removed, `root` is no longer isolated from projects that can read a parent directory. */
  async function listExposureWarnings(db: Reader, root: string): Promise<string[]> {
    const warnings: string[] = [];
    for (const project of existsSync(root) ? await loadProjects(db) : []) {
      const access = (await policies.loadForVaults(db, [project.vaultId])).classifyPath(root);
      if (access.kind === 'allowed')
        warnings.push(
          `The project ${project.root} can now read ${root}, which is inside ${quoteShellArgument(access.root)}.`,
        );
    }
    return warnings;
  }

  return {
    'bounds.card': ({ project: path, ...input }, { caller }) =>
      store.read(async (db) => {
        if (path === undefined) return bounds.buildCard(db, await buildBoundsRequest(db, caller, input));
        const project = await findProjectByPath(db, path, 'project');
        // To a caller without its vault, a project looks like any other directory.
        if (project && (await loadUsableVaultIds(db, caller.id)).includes(project.vaultId))
          return bounds.buildCard(db, { ...input, vaults: [project.vaultId] });
        const mayInitialize = caller.role === 'operator' || caller.role === 'setup';
        if (!mayInitialize) throw new Refusal('not_permitted', `Only the operator can initialize ${path}.`);
        return bounds.buildCard(db, input, await describeNewProject(db, path));
      }),

    async 'project.init'(input, { caller }) {
      const passphraseHash = input.passphrase === undefined ? undefined : await hashPassphrase(input.passphrase);
      const checkout = input.starters ? await inspectCheckout(store, input.project) : undefined;
      return store.write(async (tx): Promise<Reply<'project.init'>> => {
        await assertTokenIsValid(tx, caller);
        const now = clock.now();
        const { operator, ...token } =
          caller.role === 'setup' ? await createFirstOperator(tx, now) : { operator: caller };
        const recovery = passphraseHash ? { recovery_code: await setPassphrase(tx, operator.id, passphraseHash) } : {};
        const agent = await initializeProject(tx, input, { caller: operator, now }, checkout);
        return { agent_id: agent.id, agent_token: await issueToken(tx, agent, now), ...token, ...recovery };
      });
    },

    'project.list': (_input, { caller }) =>
      store.read(async (db) => {
        const vaultIds = await loadUsableVaultIds(db, caller.id);
        const projects: ListedProject[] = [];
        for (const { id, root, vaultId } of await loadProjects(db)) {
          if (!vaultIds.includes(vaultId)) continue;
          const agent_id = (await findProjectAgent(db, root))?.id ?? null;
          projects.push({ project_id: id, project: root, vault_id: vaultId, agent_id, exists: existsSync(root) });
        }
        return { projects };
      }),

    'project.move': (input, { caller }) =>
      store.write(async (tx) => {
        assertLocalCaller(caller, 'Moving a project');
        const project = await getProjectByPath(tx, input.from, 'from');
        if (!resolvePathField(input.to, 'to').exists)
          throw new Refusal('invalid_params', `${input.to} does not exist. Move the directory first, then record it.`, {
            field: 'to',
          });
        const destination = resolveExistingRoot(input.to, 'to', forbidden);
        const moved_watches = await moveProject(tx, dependencies, project, destination);
        await recordAuditEntry(tx, { caller, now: clock.now() }, 'project.move', project.root, { to: destination });
        return { from: project.root, to: destination, moved_watches };
      }),

    'project.remove': (input, { caller }) =>
      store.write(async (tx) => {
        const actor = { caller, now: clock.now() };
        const project = await getProjectByPath(tx, input.project, 'project');
        const agent = await findProjectAgent(tx, project.root);
        if (agent) await revocations.removePrincipal(tx, agent.id, actor);
        await deleteProject(tx, project);
        await endOutOfBoundsWatches(tx, dependencies);
        await recordAuditEntry(tx, actor, 'project.remove', project.root, { vault_id: project.vaultId });
        const warnings = await listExposureWarnings(tx, project.root);
        return { project: project.root, vault_id: project.vaultId, warnings };
      }),
  };
}
