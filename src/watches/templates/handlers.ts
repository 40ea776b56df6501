import { recordAuditEntry, type Actor } from '../../access/audit.ts';
import { computeCodeHash } from '../../contract/hashes.ts';
import { MANIFEST_DEFAULTS } from '../../contract/manifest.ts';
import type { OperationHandlers } from '../../contract/operations/index.ts';
import type { templateOperations } from '../../contract/operations/templates.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Tx } from '../../store/store.ts';
import type { ApprovalQueue } from '../../tray/tray.ts';
import { buildTemplateCard, renderTemplateProposalCard } from './card.ts';
import { loadStateEpochs } from './load-state-epochs.ts';
import { validateTemplateSource } from './validate.ts';
import { listTemplateVersions } from './versions.ts';
import type { WatchDependencies } from '../dependencies.ts';
import {
  validateNewVersion,
  listApprovedTemplates,
  parseStoredManifest,
  rejectConflictingRequests,
  requireTemplateVersion,
  setApproval,
  storeApprovedVersion,
  storeTemplateVersion,
} from './registry.ts';

type VersionRef = { package: string; version: number; code_hash: string };

type TemplateProposal = { name: string; version: number; script: string; manifest: string; intent: string };

const formatVersionLabel = (versionRef: Omit<VersionRef, 'code_hash'>): string =>
  `${versionRef.package}@${versionRef.version}`;

export function createTemplateHandlers({
  store,
  clock,
  tray,
  lifecycle,
  forbidden,
}: WatchDependencies): OperationHandlers<typeof templateOperations> {
  const registrationQueue: ApprovalQueue<VersionRef> = tray.createQueue('template', {
    canDecide: (caller) => caller.role === 'operator',
    async buildCard(db, { package: name, version }) {
      const { text } = await buildTemplateCard(db, await requireTemplateVersion(db, name, version));
      return { title: `${name}, version ${version}`, text };
    },
    approve: approveVersion,
  });

  const proposalQueue: ApprovalQueue<TemplateProposal> = tray.createQueue('template_proposal', {
    canDecide: (caller) => caller.role === 'operator',
    buildCard: async (db, proposal) => ({
      title: `${proposal.name}, version ${proposal.version}`,
      text: await renderTemplateProposalCard(db, { ...proposal, bundled: false }, proposal.intent),
    }),
    async assertApprovable(db, proposal) {
      validateTemplateSource(proposal, { now: clock.now(), forbidden });
      await validateNewVersion(db, { ...proposal, bundled: false });
    },
    async approve(tx, proposal, actor) {
      validateTemplateSource(proposal, { now: actor.now, forbidden });
      const code_hash = await storeApprovedVersion(tx, { ...proposal, bundled: false }, actor);
      await closeVersionRequests(tx, { package: proposal.name, version: proposal.version, code_hash });
    },
  });

  async function closeVersionRequests(tx: Tx, versionRef: VersionRef): Promise<void> {
    await registrationQueue.withdraw(tx, formatVersionLabel(versionRef));
    await proposalQueue.approveIf(
      tx,
      ({ script, manifest }) => computeCodeHash(script, manifest) === versionRef.code_hash,
    );
    await rejectConflictingRequests(tx, proposalQueue, versionRef);
  }

  async function approveVersion(tx: Tx, versionRef: VersionRef, actor: Actor): Promise<void> {
    const storedVersion = await requireTemplateVersion(tx, versionRef.package, versionRef.version);
    if (storedVersion.code_hash !== versionRef.code_hash) {
      throw new Refusal(
        'package_version_conflict',
        `code_hash does not match the code hash of ${formatVersionLabel(versionRef)}. Read its card again.`,
      );
    }
    if (storedVersion.approval === 'approved') return;
    await setApproval(tx, versionRef.package, versionRef.version, 'approved');
    await closeVersionRequests(tx, versionRef);
    await recordAuditEntry(tx, actor, 'package.approve', formatVersionLabel(versionRef), {
      code_hash: versionRef.code_hash,
    });
  }

  return {
    async 'package.register'(source, { caller }) {
      const { id: name, version } = validateTemplateSource(source, { now: clock.now(), forbidden });
      return store.write(async (tx) => {
        const reply = await storeTemplateVersion(tx, { ...source, name, version, bundled: false }, clock.now());
        if (reply.new)
          await registrationQueue.submitRequest(
            tx,
            formatVersionLabel(reply),
            { package: name, version, code_hash: reply.code_hash },
            caller,
          );
        return reply;
      });
    },

    async 'package.propose'(proposal, { caller }) {
      const { id: name, version } = validateTemplateSource(proposal, { now: clock.now(), forbidden });
      return store.write(async (tx) => {
        const { code_hash } = await validateNewVersion(tx, { ...proposal, name, version, bundled: false });
        return {
          proposal_id: await proposalQueue.submitRequest(
            tx,
            `${caller.id} ${code_hash}`,
            { ...proposal, name, version },
            caller,
          ),
        };
      });
    },

    'package.get': (versionRef) =>
      store.read(async (db) => {
        const storedVersion = await requireTemplateVersion(db, versionRef.package, versionRef.version);
        const { version, script, manifest, code_hash, approval: state } = storedVersion;
        const stateEpochs = await loadStateEpochs(db, versionRef.package);
        return {
          package: versionRef.package,
          version,
          state,
          code_hash,
          script,
          manifest,
          state_epoch: parseStoredManifest(storedVersion).state_epoch ?? MANIFEST_DEFAULTS.state_epoch,
          ...(stateEpochs && { instance_state_epochs: stateEpochs }),
        };
      }),

    'package.card': (versionRef) =>
      store.read(async (db) =>
        buildTemplateCard(db, await requireTemplateVersion(db, versionRef.package, versionRef.version)),
      ),

    async 'package.approve'(versionRef, { caller }) {
      await store.write((tx) => approveVersion(tx, versionRef, { caller, now: clock.now() }));
      return { package: versionRef.package, version: versionRef.version, state: 'approved' };
    },

    'package.revoke': (versionRef, { caller }) =>
      store.write(async (tx) => {
        const now = clock.now();
        const { approval } = await requireTemplateVersion(tx, versionRef.package, versionRef.version);
        await setApproval(tx, versionRef.package, versionRef.version, 'revoked');
        await registrationQueue.withdraw(tx, formatVersionLabel(versionRef));
        const stopped = await lifecycle.revoke(tx, versionRef.package, versionRef.version, now);
        if (approval !== 'revoked')
          await recordAuditEntry(tx, { caller, now }, 'package.revoke', formatVersionLabel(versionRef), { stopped });
        return { ...versionRef, state: 'revoked', stopped };
      }),

    'package.versions': (input, { caller }) => store.read((db) => listTemplateVersions(db, caller, input)),

    'package.list': (page) => store.read((db) => listApprovedTemplates(db, page)),
  };
}
