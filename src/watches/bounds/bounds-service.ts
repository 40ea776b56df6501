import { recordAuditEntry, type Actor } from '../../access/audit.ts';
import { describeCredentials } from '../../access/credentials.ts';
import { saveAllowedPath } from '../../access/projects.ts';
import type { Caller } from '../../contract/caller.ts';
import { formatPortTarget } from '../../contract/port-target.ts';
import type { Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { sha256 } from '../../core/digest.ts';
import { toJson } from '../../core/json.ts';
import { isInside } from '../../core/paths.ts';
import { escapeLine } from '../../core/text.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { findPendingItem } from '../../tray/pending-items.ts';
import type { ApprovalQueue } from '../../tray/tray.ts';
import { approveDrafts } from '../templates/bundled/approve-drafts.ts';
import { buildTemplateDrafts } from '../templates/bundled/drafts.ts';
import type { TemplateSource } from '../templates/validate.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { hasBundledVersions } from '../templates/registry.ts';
import { addAllowedPorts, planAllowedPorts, sortPorts } from './allowed-ports.ts';
import { describeSkippedRoots, formatBoundsCard, type BoundsCardContent } from './bounds-card.ts';
import { summarizeBoundsCard } from './bounds-summary.ts';
import { loadAllowedHosts, mergeHosts, NO_BOUNDS, resolveBounds, saveHosts, type BoundsRequest } from './bounds.ts';
import { planAllowedPaths, planPaths } from './plan-allowed-paths.ts';

const TRAY_KIND = 'bounds';
const UPGRADE_TOPIC = 'upgrade';

type NewProject = BoundsCardContent['newProject'];

/** Widens the allowed directories, ports and hosts, and synchronizes the bundled templates' versions with the hosts. */
export class BoundsService {
  readonly #dependencies: WatchDependencies;
  readonly #sources: TemplateSource[];
  readonly #requests: ApprovalQueue<BoundsRequest>;

  constructor(dependencies: WatchDependencies, sources: TemplateSource[]) {
    this.#dependencies = dependencies;
    this.#sources = sources;
    this.#requests = dependencies.tray.createQueue(TRAY_KIND, {
      canDecide: (caller) => caller.role === 'operator',
      buildCard: async (db, request) => {
        const targets = [...request.roots, ...request.hosts, ...(request.ports ?? []).map(formatPortTarget)].join(', ');
        const title = targets ? escapeLine(`Let watches reach ${targets}`) : 'Upgrade the bundled templates';
        const { text } = await this.#previewRequest(db, request).catch((error: unknown) => {
          if (error instanceof Refusal) return { text: error.message };
          throw error;
        });
        return { title, text };
      },
      assertApprovable: (db, request) => this.#previewRequest(db, this.#resolveStoredRequest(request)),
      approve: async (tx, request, actor) => {
        await this.allow(tx, this.#resolveStoredRequest(request), actor);
      },
    });
  }

  async buildCard(db: Reader, request: BoundsRequest, newProject?: NewProject): Promise<Reply<'bounds.card'>> {
    const { content, text, changes } = await this.#previewRequest(db, this.#resolveRequest(request), newProject);
    return { text, summary: changes ? summarizeBoundsCard(content, await hasBundledVersions(db)) : [], changes };
  }

  /** Also approves the bundled templates' pending versions, since those of 0.1.0 reject any root that they do not list. */
  async allow(tx: Tx, request: BoundsRequest, actor: Actor, isNewProject = false): Promise<Reply<'bounds.allow'>> {
    const { content, text, changes } = await this.#previewRequest(
      tx,
      this.#resolveRequest(request),
      undefined,
      isNewProject,
    );
    for (const { vaultId, paths } of content.additions) {
      for (const { entry } of paths) await saveAllowedPath(tx, vaultId, entry);
      await recordAuditEntry(tx, actor, 'bounds.allow', vaultId, { roots: paths.map(({ entry }) => entry.path) });
    }
    for (const { vaultId, ports } of content.portAdditions) {
      await addAllowedPorts(tx, vaultId, ports);
      await recordAuditEntry(tx, actor, 'bounds.allow', vaultId, { ports });
    }
    const addedHosts = content.hosts.filter((host) => !content.existingHosts.includes(host));
    await saveHosts(tx, addedHosts);
    if (addedHosts.length > 0) await recordAuditEntry(tx, actor, 'bounds.allow', 'hosts', { hosts: addedHosts });
    await approveDrafts(tx, this.#dependencies, content.drafts, actor);
    if (changes) await this.#closeSatisfiedRequests(tx, content.hosts);
    return { status: changes ? 'approved' : 'unchanged', text };
  }

  async submitRequest(tx: Tx, request: BoundsRequest, agent: Caller): Promise<Reply<'bounds.allow'>> {
    const resolvedRequest = this.#resolveRequest(request);
    const { text, changes } = await this.#previewRequest(tx, resolvedRequest);
    if (!changes) return { status: 'unchanged', text };
    const proposal_id = await this.#requests.submitRequest(
      tx,
      sha256(toJson([agent.id, resolvedRequest])),
      resolvedRequest,
      agent,
    );
    return { status: 'proposed', proposal_id, text };
  }

  /** Drops removed hosts from the templates that list them, unless that would also approve a new script. */
  async removeDisallowedTemplateHosts(tx: Tx, actor: Actor): Promise<void> {
    const drafts = await buildTemplateDrafts(tx, this.#sources, await loadAllowedHosts(tx));
    const narrowedDrafts = drafts.filter(
      ({ parsedManifest, scriptChanged }) =>
        !scriptChanged && Object.values(parsedManifest.params).some(({ type }) => type === 'url'),
    );
    await approveDrafts(tx, this.#dependencies, narrowedDrafts, actor);
  }

  /** Submits an upgrade request if this release's bundled templates or scripts differ from the approved versions. */
  async proposeUpgrade(tx: Tx): Promise<void> {
    const hosts = await loadAllowedHosts(tx);
    const drafts = (await hasBundledVersions(tx)) ? await buildTemplateDrafts(tx, this.#sources, hosts) : [];
    if (drafts.length > 0) await this.#requests.submitRequest(tx, UPGRADE_TOPIC, NO_BOUNDS, null);
    else await this.#requests.withdraw(tx, UPGRADE_TOPIC);
  }

  /** Returns the names of the bundled templates in the pending upgrade request. */
  async listPendingUpgrades(db: Reader): Promise<string[]> {
    if (!(await findPendingItem(db, TRAY_KIND, UPGRADE_TOPIC))) return [];
    return (await buildTemplateDrafts(db, this.#sources, await loadAllowedHosts(db))).map((draft) => draft.name);
  }

  #resolveRequest(request: BoundsRequest): BoundsRequest {
    const { ports = [], ...otherFields } = request;
    return {
      ...otherFields,
      ...resolveBounds(request, this.#dependencies.forbidden),
      ...(ports.length > 0 && { ports: sortPorts(ports) }),
    };
  }

  /** Throws if `request` no longer names the directories that it did when it was submitted. */
  #resolveStoredRequest(request: BoundsRequest): BoundsRequest {
    const resolvedRequest = this.#resolveRequest(request);
    if (toJson(resolvedRequest.roots) === toJson(request.roots)) return resolvedRequest;
    throw new Refusal(
      'state_conflict',
      'A requested directory has become a symbolic link to another path. Reject the request.',
    );
  }

  async #closeSatisfiedRequests(tx: Tx, hosts: string[]): Promise<void> {
    await this.#requests.withdraw(tx, UPGRADE_TOPIC);
    await this.#requests.approveIf(tx, async (request) => {
      const { additions } = await planAllowedPaths(tx, this.#dependencies.policies, request);
      const portAdditions = await planAllowedPorts(tx, request);
      return additions.length + portAdditions.length === 0 && request.hosts.every((host) => hosts.includes(host));
    });
  }

  async #previewRequest(
    db: Reader,
    request: BoundsRequest,
    newProject?: NewProject,
    isNewProject = newProject !== undefined,
  ) {
    const plan = newProject
      ? await this.#planForNewProject(db, newProject.root, request.roots)
      : await planAllowedPaths(db, this.#dependencies.policies, request);
    const existingHosts = await loadAllowedHosts(db);
    const hosts = mergeHosts(existingHosts, request.hosts);
    const portAdditions = await planAllowedPorts(db, request);
    const widensBounds =
      isNewProject || plan.additions.length + portAdditions.length > 0 || hosts.length > existingHosts.length;
    const isUpgradeRequest = !request.vaults && request.roots.length + request.hosts.length === 0 && !request.ports;
    const drafts = widensBounds || isUpgradeRequest ? await buildTemplateDrafts(db, this.#sources, hosts) : [];
    const credentialLines = await describeCredentials(
      db,
      drafts.flatMap(
        ({ parsedManifest }) => parsedManifest.net?.fetch?.flatMap((grant) => grant.credential ?? []) ?? [],
      ),
    );
    const content: BoundsCardContent = {
      ...plan,
      portAdditions,
      newProject,
      drafts,
      existingHosts,
      hosts,
      credentialLines,
    };
    const changes = widensBounds || drafts.length > 0;
    const unchangedText = describeSkippedRoots(plan.skippedRoots) || 'That is allowed already.';
    return { content, changes, text: changes ? formatBoundsCard(content) : unchangedText };
  }

  /** The project has no vault yet, so this plan is only for display. */
  async #planForNewProject(db: Reader, root: string, roots: string[]) {
    const policy = await this.#dependencies.policies.loadForVaults(db, []);
    const paths = planPaths(policy, roots).filter(
      ({ entry, owner }) => !isInside(entry.path, root) || (owner && isInside(owner.root, root)),
    );
    return { additions: paths.length > 0 ? [{ vaultId: '', label: root, paths }] : [], skippedRoots: [] };
  }
}
