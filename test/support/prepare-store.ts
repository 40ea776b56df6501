import { buildTemplateDrafts, readBundledTemplates } from '../../src/watches/templates/bundled/drafts.ts';
import { setApproval, storeTemplateVersion } from '../../src/watches/templates/registry.ts';

/**
 * Approves the bundled templates in a new store, and closes it. This is the most expensive part of `project.init` and
 * is the same for every project, so most tests start from a copy of the result.
 */
export async function prepareStore(store) {
  await store.write(async (tx) => {
    for (const draft of await buildTemplateDrafts(tx, readBundledTemplates(), [])) {
      await storeTemplateVersion(tx, draft, Date.now());
      await setApproval(tx, draft.name, draft.version, 'approved');
    }
  });
  await store.close();
}
