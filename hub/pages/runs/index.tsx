import type { PageProps } from '../../lib/router.ts';
import { RunList } from './run-list.tsx';
import { RunPage } from './run.tsx';

export default function RunsPage({ segments: [vault_id, run_id], query }: PageProps) {
  if (!vault_id || !run_id) return <RunList query={query} />;
  return <RunPage key={run_id} runRef={{ vault_id, run_id }} query={query} />;
}
