import type { CheckoutLocation, HookReport, SettingsReport } from '../../harness.ts';

const WAKE_EVENTS = ['sessionStart', 'afterShellExecution', 'afterMCPExecution', 'stop'];

export const USER_HOOK_REPORT: HookReport = { wakeEvents: WAKE_EVENTS, obstacle: undefined };

/** Cursor's documentation has it load the hooks of a trusted workspace's root. It names no file that records trust. */
export const inspectSettings = ({ worktree }: CheckoutLocation): SettingsReport => ({
  hookCheckout: worktree,
  wakeEvents: WAKE_EVENTS,
  obstacle: { state: 'unknown', detail: 'It is connected, but no file shows whether Cursor trusts this workspace.' },
});
