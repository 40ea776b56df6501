import { syncCheckout } from '../../../client/sync-checkout.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { escapeLine } from '../../../core/text.ts';
import { applyFilePlan } from '../../../procedures/format/projection/plan.ts';
import { SHARED_DIRECTORY } from '../../../procedures/format/projection/targets.ts';
import { planExports } from '../flow/export.ts';

/** `heed flow run check` reads procedures from the repository. Returns a line for the user. */
export async function exportStarters(agentCall: Call, project: string): Promise<string> {
  try {
    planExports(project, await syncCheckout(agentCall, project, undefined, { with_bundles: true })).forEach(
      applyFilePlan,
    );
    return `The starter procedures are in ${SHARED_DIRECTORY}. Commit that directory, so that CI and clones have them.`;
  } catch (error) {
    // The project is already set up, and works without the files.
    return `${SHARED_DIRECTORY} could not be written: ${escapeLine(getErrorMessage(error))}. \`heed flow project --all\` writes it.`;
  }
}

/** Returns a line for each proposal. */
export async function proposeFittingStarters(agentCall: Call, test_command: string[] | undefined): Promise<string[]> {
  const { proposal_ids } = await agentCall('procedure.starters', { test_command });
  return proposal_ids.map(
    (id) => `Heed has starters that fit this checkout better. A person decides with: heed approve ${id}`,
  );
}
