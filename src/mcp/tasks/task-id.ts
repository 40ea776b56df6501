import { generateId } from '../../core/digest.ts';

/** The id holds the creation time, which a reply must give even while the daemon is down. */
export const generateTaskId = (createdAt: number): string => generateId(`task_${createdAt}`, 24);

/** Returns undefined if `taskId` is not in the form that `generateTaskId` returns. */
export function parseTaskCreationTime(taskId: string): number | undefined {
  const digits = /^task_(\d{1,15})_[0-9a-f]{24}$/.exec(taskId)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
