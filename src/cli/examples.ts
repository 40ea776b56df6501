import type { Command } from 'commander';
import { formatSection } from '../core/text.ts';

/** Each line appears in the help of the command that it invokes. */
const EXAMPLES = `
init --root /var/log/myapp
allow ~/builds status.example.org
allow --list
allow --remove ~/builds
allow --tool cargo
projects list
projects move ~/old/api ~/work/api
projects remove ~/old/api
gate open value_match
passphrase change
passphrase reset
watch file build.log --text DONE --wait
watch github-ci --wait
watch git --ref main --until moves
watch port 3000 --wait
watch time --in 20m --note "check the deploy"
watch list --all
watch show file_1a2b3c4d5e6f7a8b --checks 5
watch end file_1a2b3c4d5e6f7a8b
watch disable file_1a2b3c4d5e6f7a8b
watch enable file_1a2b3c4d5e6f7a8b
watch dry-run file_1a2b3c4d5e6f7a8b --window 1h
watch check file_1a2b3c4d5e6f7a8b
wait file_1a2b3c4d5e6f7a8b --timeout 10m
inbox --ack
session list
exec --watch -- make release
exec --wait --name test --kill-after 20m -- 'npm ci && npm test'
exec --retry-every 5s --for 10m -- npm view my-package@2.0.0 version
ps --all
logs test --follow
kill test
emit deployed --header env=staging
flow list release --tag ops
flow get flow_ship_pr
flow versions flow_ship_pr
flow diff flow_ship_pr 2.0.0
flow new "Rotate the keys" --scope project
flow validate flow_rotate_the_keys.md
flow propose flow_rotate_the_keys.md --intent "We do this every quarter"
flow edit flow_ship_pr
flow import docs/runbooks/deploy.md --dry-run
flow import .claude/skills --scope project --accept all
flow import theirs.json
flow deprecate flow_ship_pr 2.1.0 --intent "It skips the review"
flow delete flow_handover
flow export flow_ship_pr --out ship.json
flow project --all
flow project flow_ship_pr --harness cursor_rule
flow project --check --from .heed/flows
flow sync
flow run start flow_cut_release --input tag=v2.0.0
flow run next
flow run advance --evidence file:CHANGELOG.md
flow run verify
flow run reopen --step 2
flow run block --reason "Staging is down"
flow run skip --reason "Only the manual changed"
flow run abandon --reason "The change was dropped"
flow run migrate
flow run wait --timeout 1h
flow run show
flow run report
flow run check --report - --require flow_fix_bug --base origin/main --replay --setup "npm ci"
flow run list --open
flow capture list
flow capture describe cand_1a2b --title Deploy --step Build --step Announce
flow capture suggest "Rotate the keys" --step "Add the new key"
flow capture extraction on
flow capture promote cand_1a2b --scope project
flow capture merge cand_1a2b flow_ship_pr
flow capture reject cand_1a2b
flow policy --capture off --forbid-kinds agent_check
tray
approve tray_1a2b3c4d5e
reject tray_1a2b3c4d5e --reason "Too wide"
template list
template show file
template new big-file
template test big-file
template propose big-file --intent "Logs fill the disk"
template install nightly-report
template register big-file --approve
template approve big-file 2
template revoke big-file 1
credential set github --from-gh --repo acme/widget
credential list
credential remove github
notify set https://ntfy.sh/a-private-topic
notify off
notify status
connect claude-code
connect codex --headless --yes
disconnect cursor
service install
service uninstall
doctor
doctor --wake
completion bash >> ~/.bashrc
serve --port 7411
backup ~/heed-backup.db
restore ~/heed-backup.db
login < agent-token.txt
migrate --to postgres://heed@db.example.org/heed
hub
status
stop
op flow.list '{"live": true}'
mcp`;

export function formatExamples(target: Command): string {
  const resolveCommand = (line: string, command: Command): Command => {
    const [name, ...rest] = line.split(' ');
    const child = command.commands.find((subcommand) => subcommand.name() === name);
    return child ? resolveCommand(rest.join(' '), child) : command;
  };
  const getRootCommand = (command: Command): Command => (command.parent ? getRootCommand(command.parent) : command);
  const lines = EXAMPLES.trim()
    .split('\n')
    .filter((line) => resolveCommand(line, getRootCommand(target)) === target);
  return lines.length > 0
    ? `\n${formatSection(
        'Examples:',
        lines.map((line) => `heed ${line}`),
      )}`
    : '';
}
