import type { ConfigScope } from '../client/conversations.ts';
import { Home, LAUNCHER_FILE } from '../client/home.ts';
import type { Harness } from '../contract/enums.ts';
import { getBuiltFilePath } from '../core/installation.ts';
import { toJson } from '../core/json.ts';
import { quoteShellArgument } from '../core/text.ts';
import type { LaunchCommands } from './harness.ts';
import { INPUT_PREFIX_VARIABLE, SKIP_SCRIPT } from './skip-markers.ts';
import { UNKNOWN_DIRECTORY_SCRIPT } from './unknown-directory.ts';
import { SUPERVISOR_SCRIPT } from './waiter-supervisor.ts';

export const getLauncherPath = (home: Home): string => home.getPath(LAUNCHER_FILE);

/** Exits for a hook that has nothing to do. `dd` reads once, because a harness may leave stdin open. */
export const HOOK_FILTER_SCRIPT = `read_session() {
  case $input in
    *'"conversation_id":"'*) session=\${input#*'"conversation_id":"'} ;;
    *'"session_id":"'*) session=\${input#*'"session_id":"'} ;;
    *) return 1 ;;
  esac
  session=\${session%%'"'*}
  case $session in '' | *[!A-Za-z0-9_-]*) return 1 ;; esac
}
exit_hook() {
  case $input in *}) exit 0 ;; esac
  exec cat > /dev/null
}
${SKIP_SCRIPT}
${UNKNOWN_DIRECTORY_SCRIPT}
[ "$1:$3" = hook:locate ] && (directory=$PWD session=; is_unknown_directory) 2> /dev/null && exit 0
case $1:$3:$4 in hook:tool:* | hook:call:* | hook:wake:* | hook:*:--user)
  input=$(dd bs=65536 count=1 2> /dev/null)
  if can_skip_hook "$3" 2> /dev/null; then
    printf %s "$reply"
    exit_hook
  fi
  [ "$4" = --user ] && read_session && read_directory && is_unknown_directory 2> /dev/null && exit_hook
  export ${INPUT_PREFIX_VARIABLE}="$input"
esac`;

/** Writes the script that hooks and services run. If the recorded Node or Heed path is missing, it uses the PATH. */
export function writeLauncher(home: Home): void {
  const script = `#!/bin/sh
export HEED_HOME=${quoteShellArgument(home.directory)}
${HOOK_FILTER_SCRIPT}
node=${quoteShellArgument(process.execPath)}
entry=${quoteShellArgument(getBuiltFilePath('heed.cjs'))}
exec_heed() {
  [ -x "$node" ] && [ -f "$entry" ] && exec "$node" "$entry" "$@"
  installed=$(command -v heed)
  [ -n "$installed" ] && ! [ "$installed" -ef "$0" ] && exec "$installed" "$@"
  [ -f "$entry" ] && command -v node > /dev/null && exec node "$entry" "$@"
  echo 'Heed is no longer installed. Install it again, or remove its hooks.' >&2
  exit 1
}
${SUPERVISOR_SCRIPT}
[ "$1:$3" = hook:wake ] && supervise_waiter exec_heed "$@"
exec_heed "$@"
`;
  if (home.read(LAUNCHER_FILE) === script) return;
  home.write(LAUNCHER_FILE, script, 0o700);
}

/** The default home is referenced through `$HOME`, so that a committed file also works for other users. */
export function createLaunchCommands(home: Home, harness: Harness, scope: ConfigScope = 'project'): LaunchCommands {
  const isDefaultHome = home.directory === new Home(undefined).directory;
  const program = isDefaultHome ? `"$HOME/.heed/${LAUNCHER_FILE}"` : quoteShellArgument(getLauncherPath(home));
  const scopeFlags = scope === 'user' ? ['--user'] : [];
  return {
    scope,
    buildHookCommand: (role) => [program, 'hook', harness, role, ...scopeFlags].join(' '),
    buildMcpServerConfig(...flags) {
      const args = ['mcp', ...flags, ...scopeFlags];
      return isDefaultHome
        ? { command: 'sh', args: ['-c', ['exec', program, ...args].join(' ')] }
        : { command: getLauncherPath(home), args };
    },
    launcherExpression: isDefaultHome ? `process.env.HOME + '/.heed/${LAUNCHER_FILE}'` : toJson(getLauncherPath(home)),
  };
}
