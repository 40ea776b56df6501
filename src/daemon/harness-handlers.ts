import { existsSync } from 'node:fs';
import { findProject } from '../access/projects.ts';
import type { Home } from '../client/home.ts';
import type { harnessOperations } from '../contract/operations/harnesses.ts';
import type { OperationHandlers } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { createFaultFinding } from '../harnesses/health/finding.ts';
import type { Store } from '../store/store.ts';

export function createHarnessHandlers(store: Store, home: Home): OperationHandlers<typeof harnessOperations> {
  return {
    async 'harness.check'({ project }) {
      if (!(await store.read((db) => findProject(db, project))))
        throw new Refusal('not_found', `${project} is not a project's main checkout. project.list shows those.`);
      if (!existsSync(project))
        return { checks: [createFaultFinding('project', `${project} does not exist on the daemon's machine.`)] };
      // Most daemons never need the adapters' parsers.
      const { checkHarnesses } = await import('../harnesses/health/harness-checks.ts');
      return { checks: await checkHarnesses(home, project) };
    },
  };
}
