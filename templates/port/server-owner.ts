import { resolveWatch, truncateText } from '../shared/report.ts';

export interface ServerParams {
  port: number;
  server: 'own' | 'any';
}

type OtherOwner = PortOwner & { kind: 'other_worktree' };

function describeOwner({ pid, worktree, run, deleted_directory }: OtherOwner): string {
  if (deleted_directory) return `Process ${pid} runs in ${truncateText(deleted_directory, 500)}, which was deleted.`;
  const location = worktree === '.' ? 'the main checkout' : `the worktree ${truncateText(worktree, 500)}`;
  return run ? `heed exec started process ${pid} in ${location} (${run}).` : `Process ${pid} runs in ${location}.`;
}

function failForOtherWorktree(port: number, owner: OtherOwner): Promise<string> {
  const { pid, worktree, run } = owner;
  return resolveWatch('failed', {
    title: `Port ${port} belongs to another worktree's server. Use another port, or accept any server with --server any`,
    lines: [describeOwner(owner)],
    data: { port, reason: 'other_worktree', worktree, pid, run },
  });
}

interface PortCheck<Reading> {
  read(): Promise<Reading>;
  isRefused(reading: Reading): boolean;
  report(reading: Reading): Promise<string>;
}

/** Reads the port and reports the reading, unless another worktree's server answered. */
export async function checkServer<Reading>(params: ServerParams, check: PortCheck<Reading>): Promise<string> {
  const reading = await check.read();
  if (params.server === 'any' || check.isRefused(reading)) return check.report(reading);
  const owner = await net.portOwner();
  if (owner.kind === 'other_worktree') return failForOtherWorktree(params.port, owner);
  // The owner is also unknown if the server exited after it answered, which only a second reading shows.
  return check.report(owner.kind === 'unknown' ? await check.read() : reading);
}
