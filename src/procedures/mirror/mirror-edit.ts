import type { Tx } from '../../store/store.ts';
import { buildSuccessorBundle, buildSaveChange, type ProposedChange } from '../catalog/proposed-changes.ts';
import { isSameContent } from '../format/bundle.ts';
import { findProcedureRow, loadHighestVersion, type ProcedureVersion } from '../catalog/queries.ts';
import { incrementVersionIfUnchanged } from '../format/diff.ts';
import { parseChecksumMarker } from '../format/projection/checksum-marker.ts';
import { hashProposedChanges, includesAnyProcedure, isChangeDeclined, type Proposals } from '../catalog/proposals.ts';
import { parseMirror } from './mirror-text.ts';

/** Keeps exactly one pending proposal for the edited `text`, or none if `text` is undefined. */
export async function proposeMirrorEdit(
  tx: Tx,
  { approvalQueue }: Proposals,
  latest: ProcedureVersion,
  text: string | undefined,
  now: number,
): Promise<{ proposal_id?: string; problem?: string }> {
  const { vault_id, flow_id, owner_id, scope, version } = latest.procedureRow;
  // `latest` was read before this transaction. If the procedure was deleted since, its text must not enter the tray.
  if ((await findProcedureRow(tx, latest.procedureRow))?.deleted) return {};
  const amendments: ProposedChange[] = [];
  if (text !== undefined) {
    if (parseChecksumMarker(text)?.version !== version)
      return {
        problem: `The edit is based on an older version than ${version}. Rename the file, sync, and reapply the edit.`,
      };
    const editedBundle = parseMirror(text, latest.bundle.flow, now);
    if ((editedBundle.flow.scope === 'personal') !== (scope === 'personal'))
      return { problem: 'A mirror cannot move a procedure into or out of the personal scope.' };
    const bundle = buildSuccessorBundle(
      incrementVersionIfUnchanged(latest.bundle, editedBundle, await loadHighestVersion(tx, latest.procedureRow)),
      latest,
      now,
    );
    if (!isSameContent(bundle, latest.bundle))
      amendments.push(await buildSaveChange(tx, { vault_id, flow_id, owner_id }, bundle, latest));
  }

  const topic = hashProposedChanges(amendments);
  await approvalQueue.withdrawIf(
    tx,
    (proposal) =>
      proposal.origin === 'mirror' &&
      includesAnyProcedure(proposal, [latest.procedureRow]) &&
      hashProposedChanges(proposal.amendments) !== topic,
  );
  if (!amendments[0]) return {};
  if (await isChangeDeclined(tx, amendments[0]))
    return { problem: 'This edit was rejected. Delete the file and sync to restore the approved text.' };
  return {
    proposal_id: await approvalQueue.submitRequest(
      tx,
      topic,
      { origin: 'mirror', intent: `${latest.procedureRow.mirror_path} was edited by hand.`, amendments },
      null,
    ),
  };
}
