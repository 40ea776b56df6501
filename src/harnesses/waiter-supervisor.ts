// Claude Code starts its background hook only during a turn, so a hook that is killed, as by `pkill node`, would leave an
// idle conversation unreachable. The launcher's shell therefore keeps running, and restarts the waiter.
import { hasProcessExited } from '../core/process-info.ts';

const SUPERVISOR_PID_VARIABLE = 'HEED_SUPERVISOR_PID';
/** Bounds the restarts of a waiter that crashes as it starts. */
const MAX_RESTARTS = 20;

/**
 * Defines `supervise_waiter`, which runs its arguments again whenever a signal ends them. A background command needs
 * descriptor 3 to inherit stdin. The shell's report of a signal is discarded, because the model is given stderr.
 * If `$input` is only the start of the payload, each run is given the rest. Cursor, which also runs this hook, may never
 * end its input.
 */
export const SUPERVISOR_SCRIPT = `supervise_waiter() {
  export ${SUPERVISOR_PID_VARIABLE}=$$
  rest=
  case $input in *} | *'"conversation_id":"'*) ;; *) IFS= read -r rest ;; esac
  exec 3<&0
  trap 'kill $! 2> /dev/null; exit 0' HUP INT TERM
  restart_count=0
  while :; do
    if [ -n "$rest" ]; then printf %s "$rest" | "$@" 3<&- & else "$@" <&3 3<&- & fi
    wait $! 2> /dev/null
    status=$?
    [ $status -gt 128 ] && [ $((restart_count += 1)) -le ${MAX_RESTARTS} ] || exit $status
  done
}`;

/** The harness then has the hook's exit status already, so it would discard a notice. */
export function hasSupervisorExited(): boolean {
  const pid = Number(process.env[SUPERVISOR_PID_VARIABLE]);
  return pid > 0 && hasProcessExited(pid);
}
