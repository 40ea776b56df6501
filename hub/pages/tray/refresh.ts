import { useEffect, useState } from 'preact/hooks';
import type { Request } from '../../../src/contract/operations/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad } from '../../lib/load.ts';

/** Leaves the CPU to the browser while it renders the list. */
const REFRESH_DELAY_MS = 500;

/**
 * Checking sign-offs against their worktrees runs git, so a list is loaded with `refresh: false`, and renders this to
 * start the check. If the check withdraws an item, that change reloads the list.
 */
export function TrayRefresh({ request }: { request: Request<'tray.list'> }) {
  const [isDue, setIsDue] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setIsDue(true), REFRESH_DELAY_MS);
    return () => clearTimeout(timer);
  }, []);
  useLoad([request, isDue], async () => isDue && callOperation('tray.list', request));
  return null;
}
