// The daemon keeps a marker file for each conversation that has no unread notice. It names the hooks for which the
// daemon has nothing, so that they do not wait for it. The launcher script then skips a tool hook without starting Node.
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Home } from '../client/home.ts';
import { getSessionKey, type ReportQueue } from '../client/report-queue.ts';
import { WATCH_MARKERS } from '../contract/text-markers.ts';
import { quoteShellArgument } from '../core/text.ts';
import { replaceFile } from '../core/write-file.ts';

const MARKER_DIRECTORY = 'skip-markers';
/** Hooks write these files, so the daemon's deletion of a marker does not affect them. */
const CONDITIONS_DIRECTORY = 'skip-conditions';

/** The part of a hook's stdin that the launcher has already read. */
export const INPUT_PREFIX_VARIABLE = 'HEED_HOOK_INPUT';

export type SkippableRole = 'prompt' | 'tool' | 'stop' | 'hold';

/** The launcher uses a session id as a file name only if it has this form. */
const isSafeFileName = (session: string): boolean => /^[\w-]+$/.test(session);

function writeLines(path: string, lines: string[]): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    replaceFile(path, `${lines.join('\n')}\n`, { mode: 0o600 });
  } catch {
    // Without the file, the hook is not skipped.
    deletePath(path);
  }
}

function deletePath(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true, maxRetries: 3, retryDelay: 1 });
  } catch {
    // The home is read-only, so hooks cannot queue their reports either, and call the daemon.
  }
}

const getMarkerPath = (home: Home, session: string): string => home.getPath(MARKER_DIRECTORY, getSessionKey(session));

/** Only the daemon calls this. */
export function writeSkipMarker(home: Home, session: string, roles: SkippableRole[]): void {
  writeLines(getMarkerPath(home, session), [[process.pid, ...roles].join(' ')]);
}

/** Deletes the marker of `session`, or with null every marker. */
export function deleteSkipMarkers(home: Home, session: string | null): void {
  deletePath(session === null ? home.getPath(MARKER_DIRECTORY) : getMarkerPath(home, session));
}

/** The marker of a daemon that has stopped or crashed is still valid, because the next one deletes it first. */
export function canSkipDaemon(home: Home, session: string, role: SkippableRole): boolean {
  try {
    return readFileSync(getMarkerPath(home, session), 'utf8').trim().split(' ').includes(role);
  } catch {
    return false;
  }
}

/** When a tool hook has nothing to record. */
export interface SkipConditions {
  /** Text that the hook's stdin must contain. It has no line breaks. */
  requiredInput: string;
  /** The hook must run if the tool's output announces a watch. */
  claimsWatches: boolean;
  emptyReply: string;
  queue: ReportQueue;
}

export function writeSkipConditions(home: Home, session: string, conditions: SkipConditions): void {
  if (!isSafeFileName(session)) return;
  const { queue, claimsWatches, emptyReply, requiredInput } = conditions;
  const fields = [queue.directoryName, getSessionKey(session), claimsWatches, emptyReply.trim()];
  writeLines(home.getPath(CONDITIONS_DIRECTORY, session), [fields.join(' '), requiredInput]);
}

export function deleteSkipConditions(home: Home, session: string): void {
  if (isSafeFileName(session)) deletePath(home.getPath(CONDITIONS_DIRECTORY, session));
}

const WATCH_MARKER_PATTERNS = Object.values(WATCH_MARKERS)
  .map((marker) => `*${quoteShellArgument(marker)}*`)
  .join(' | ');

/**
 * Defines a shell function that reads the hook's stdin from `$input`, and sets `$reply`. A harness that claims watches
 * ignores a tool hook's context. While one of the conversation's reports is queued, the daemon is unavailable.
 */
export const SKIP_SCRIPT = `can_skip_hook() {
  case $1 in tool | call) read_session || return 1 ;; *) return 1 ;; esac
  { read -r queue key claims_watches reply && IFS= read -r required_input; } \\
    < "$HEED_HOME/${CONDITIONS_DIRECTORY}/$session" || return 1
  case $1:$input in *"$required_input"* | tool:*'"agent_id":"'*) ;; *) return 1 ;; esac
  if [ "$claims_watches" = true ]; then
    case $input in ${WATCH_MARKER_PATTERNS} | *[!}]) return 1 ;; esac
    [ \${#input} -lt 16384 ] || return 1
    [ -e "$HEED_HOME/${MARKER_DIRECTORY}/$key" ] || return 0
  fi
  [ "$1" = call ] && return
  read -r pid roles < "$HEED_HOME/${MARKER_DIRECTORY}/$key" && kill -0 "$pid" && return
  set -- "$HEED_HOME/$queue"/*".$key."*
  [ -e "$1" ]
}`;
