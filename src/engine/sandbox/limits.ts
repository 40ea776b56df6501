import type { CheckError } from '../../contract/check.ts';

export const CPU_LIMIT_MS = 1000;
export const MAX_HOST_CALLS = 10_000;
export const MAX_CALL_LENGTH = 8 * 1024 * 1024;
export const MAX_JOURNAL_LENGTH = 64 * 1024 * 1024;
export const MAX_RESULT_LENGTH = 64 * 1024;

/** The errors with which Heed, rather than the script, fails a check. */
export const FAILURES = {
  cpu: { code: 'cpu_limit', message: 'the script used more than 1 s of CPU' },
  memory: { code: 'memory_limit', message: 'the script used more than 64 MiB of memory' },
  calls: { code: 'call_limit', message: 'the script made more than 10,000 host calls' },
  journal: { code: 'too_large', message: "the script's host calls and their replies exceed 64 MiB in total" },
  call: { code: 'too_large', message: "a host call's arguments exceed 8 MiB or a nesting depth of 64" },
  result: { code: 'too_large', message: 'the script returned more than 64 KiB' },
  deadline: { code: 'deadline', message: "the check exceeded the manifest's deadline" },
  stalled: { code: 'script_error', message: 'the script awaits a promise that nothing will settle' },
  nondeterminism: { code: 'nondeterminism', message: "on replay the script's host calls differed from its journal" },
} satisfies Record<string, CheckError>;
