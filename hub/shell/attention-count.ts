import { useOperation } from '../lib/load.ts';

/** Returns the number in the tab's title: the tray items that the user can decide, and the Overview's problems. */
export const useAttentionCount = (trayCount: number): number =>
  trayCount + (useOperation('overview.problems', { limit: 0 }).data?.total ?? 0);
