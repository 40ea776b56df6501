// A hook of the user scope runs in every directory. The launcher exits before it starts Node if it can show that the
// hook belongs to no project. In any doubt it starts Node, which makes the same decision with `Enrolments.findNearest`.
import { CONVERSATIONS_DIRECTORY } from '../client/conversations.ts';
import { ENROLMENTS_DIRECTORY } from '../client/project.ts';

/**
 * Defines shell functions. `read_directory` reads the hook's stdin from `$input`. In `is_unknown_directory`, one `grep`
 * searches the enrolments for `$directory`, its ancestors and the main checkout of each, and the conversations' records
 * for `$session`.
 */
export const UNKNOWN_DIRECTORY_SCRIPT = `read_directory() {
  case $input in
    *'"session_root_dir":"'*) directory=\${input#*'"session_root_dir":"'} ;;
    *'"workspace_roots":["'*) directory=\${input#*'"workspace_roots":["'} ;;
    *'"cwd":"'*) directory=\${input#*'"cwd":"'} ;;
    *) return 1 ;;
  esac
  directory=\${directory%%'"'*}
}
is_unknown_directory() (
  [ -z "$HEED_TOKEN" ] || exit 1
  case $directory in /*) cd -P "$directory" || exit 1 ;; *) exit 1 ;; esac
  set -- -e "\\"session\\":\\"$session\\"" -e '"project":"/"'
  directory=$PWD
  while [ -n "$directory" ]; do
    main_checkout=$directory
    if [ -f "$directory/.git" ]; then
      IFS= read -r pointer < "$directory/.git"
      cd -P "$directory" && cd -P "\${pointer#gitdir: }" || exit 1
      case $PWD in */worktrees/*) main_checkout=\${PWD%/worktrees/*} ;; esac
    fi
    case $directory$main_checkout in *[\\"\\\\[:cntrl:]]*) exit 1 ;; esac
    set -- "$@" -e "\\"project\\":\\"$directory\\"" -e "\\"project\\":\\"\${main_checkout%/.git}\\""
    directory=\${directory%/*}
  done
  grep -Fiqrs "$@" "$HEED_HOME/${ENROLMENTS_DIRECTORY}/" "$HEED_HOME/${CONVERSATIONS_DIRECTORY}/"
  case $? in 1 | 2) exit 0 ;; *) exit 1 ;; esac
)`;
