import { sha256 } from '../core/digest.ts';
import { truncateText } from '../core/text.ts';
import type { ParamDeclarations } from './params.ts';

export const COMMAND_TEMPLATE = 'command';
export const MAIN_WORKTREE = '.';
/** The `run` of a watch that is not bound to an execution yet. */
export const NEWEST_RUN = 'newest';

export const isRunId = (name: string): boolean => /^run_[\da-f]{12}$/.test(name);

/** An execution, or with `NEWEST_RUN` the newest or next one of `name` in `worktree`. */
export type CommandTarget = { name: string; worktree: string; run: string };

/** Returns a name that identifies `target` by itself, for a template that has no other parameter, as 0.1.0's has. */
export function formatQualifiedName({ name, worktree, run }: CommandTarget): string {
  if (run === NEWEST_RUN && worktree === MAIN_WORKTREE) return name;
  const qualifier = run === NEWEST_RUN ? `worktree ${sha256(`${worktree}\0${name}`).slice(0, 12)}` : run;
  return `${truncateText(name, 70)} (${qualifier})`;
}

/** Returns the values of a watch of `target`, for whichever version of the template declares `declarations`. */
export const buildCommandWatchParams = (
  declarations: ParamDeclarations,
  target: CommandTarget,
): Record<string, string> => ('run' in declarations ? target : { name: formatQualifiedName(target) });
