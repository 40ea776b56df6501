import { BaseSequencer } from 'vitest/node';

const isColocated = ({ moduleId, project }) => !moduleId.startsWith(`${project.config.root}/test/`);

/**
 * Starts each project's files in test/ first. Without earlier results, vitest orders files by size, so a small file that
 * takes minutes would finish last, with the other cores idle.
 */
export class LongFilesFirstSequencer extends BaseSequencer {
  async sort(files) {
    // oxlint-disable-next-line unicorn/no-array-sort -- This is the sequencer's method.
    const filesByProject = Map.groupBy(await super.sort(files), ({ project }) => project);
    return [...filesByProject.values()].flatMap((group) => group.toSorted((a, b) => isColocated(a) - isColocated(b)));
  }
}
