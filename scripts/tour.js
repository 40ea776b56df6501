// A demonstration that runs the built CLI and a daemon with a temporary HEED_HOME.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const cliPath = fileURLToPath(new URL('../dist/heed.cjs', import.meta.url));
const tempDirectory = realpathSync(mkdtempSync(join(tmpdir(), 'heed-tour-')));
const projectDirectory = join(tempDirectory, 'project');
const inheritedEnv = Object.entries(process.env).filter(([name]) => !name.startsWith('HEED_'));
const env = { ...Object.fromEntries(inheritedEnv), HEED_HOME: join(tempDirectory, 'home') };
mkdirSync(projectDirectory);

const DEPLOY_PROCEDURE = `
flow: { title: Deploy, version: 1.0.0, summary: Put the build live. }
steps:
  - owned_job: Deploy the build
    instruction: Run the deploy script.
    trigger: The build is done.
    when_not_to_run: It is Friday evening.
    boundaries: []
    output_shape: A healthy service.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: The log says that it is healthy.
      check: { watch: file, params: { path: build.log, text: HEALTHY } }
`;

const PROJECT_FILES = {
  '.gitignore': 'build.log\ndeploy.yaml\n',
  'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }\n',
  'readme.md': 'Adds numbers.\n',
  'sum.js': 'export const sum = (a, b) => a - b;\n',
};

const FAILING_TEST = `import assert from 'node:assert';
import { sum } from './sum.js';
assert.equal(sum(1, 2), 3);
`;

const printHeading = (text) => console.log(`\n# ${text}`);

/** Runs `heed` with `args`. Returns its stdout as `output`, and the time of its first output as `printedAt`. */
async function runHeed(args, { quiet = false, input, expectedStatus = 0 } = {}) {
  if (!quiet) console.log(`$ heed ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}`);
  const child = spawn(process.execPath, [cliPath, ...args], { cwd: projectDirectory, env });
  child.stdin.end(input);
  const result = { output: '', printedAt: 0 };
  child.stdout.on('data', (chunk) => {
    result.printedAt ||= performance.now();
    result.output += chunk;
    if (!quiet) process.stdout.write(chunk);
  });
  let errorText = '';
  child.stderr.on('data', (chunk) => {
    errorText += chunk;
    if (!quiet) process.stdout.write(chunk);
  });
  const [status] = await once(child, 'close');
  if (status !== expectedStatus) throw new Error(`heed ${args[0]} exited with status ${status}: ${errorText}`);
  return result;
}

function appendLogLine(line) {
  console.log(`$ echo "${line}" >> build.log`);
  appendFileSync(join(projectDirectory, 'build.log'), `${line}\n`);
}

function runCommand(program, ...args) {
  console.log(`$ ${program} ${args.join(' ')}`);
  execFileSync(program, args, { cwd: projectDirectory, env });
}

/** Ignores the user's git configuration, which may sign commits or run hooks. */
function runGit(...args) {
  const gitEnv = { PATH: env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Tour', '-c', 'user.email=tour@example.invalid'];
  execFileSync('git', [...identity, ...args], { cwd: projectDirectory, env: gitEnv });
}

try {
  for (const [name, text] of Object.entries(PROJECT_FILES)) writeFileSync(join(projectDirectory, name), text);
  runGit('init', '--initial-branch=main');
  printHeading('A person runs `heed init` once, and approves what agents may watch.');
  const { operator_token } = JSON.parse((await runHeed(['init', '--yes', '--json'], { quiet: true })).output);
  runGit('add', '--all');
  runGit('commit', '--message=Start');
  await runHeed(['template', 'list']);

  printHeading('An agent starts a build, and asks to be told how it ends.');
  const watchArgs = ['watch', 'file', 'build.log', '--text', 'DONE', '--fail-text', 'ERROR'];
  const { output } = await runHeed([...watchArgs, '--note', 'run the smoke tests']);

  printHeading('It goes idle. Nothing polls, and no tokens are spent.');
  const watchWait = runHeed(['wait', /file_[0-9a-f]+/.exec(output)[0], '--timeout', '30s']);
  await sleep(500);
  appendLogLine('compiling 214 modules');
  await sleep(300);
  const writtenAt = performance.now();
  appendLogLine('DONE in 41s');
  const { printedAt } = await watchWait;
  printHeading(`Woken ${Math.round(printedAt - writtenAt)} ms after the line was written.`);
  printHeading('A procedure can name a watch as the proof of a step. A person approves it once.');
  writeFileSync(join(projectDirectory, 'deploy.yaml'), DEPLOY_PROCEDURE);
  const { proposal_id } = JSON.parse(
    (await runHeed(['flow', 'propose', 'deploy.yaml', '--json'], { quiet: true })).output,
  );
  await runHeed(['approve', proposal_id, '--token-stdin'], { input: operator_token });
  await runHeed(['flow', 'run', 'start', 'flow_deploy'], { quiet: true });

  printHeading('The agent says that it is done. That is not enough: Heed looks for itself.');
  await runHeed(['flow', 'run', 'advance']);
  const proofWait = runHeed(['flow', 'run', 'wait']);
  await sleep(500);
  appendLogLine('HEALTHY after 3s');
  await proofWait;

  printHeading('An agent must fix a bug, failing test first. It tries to pass off a touched file as the test.');
  await runHeed(['flow', 'run', 'start', 'flow_fix_bug'], { quiet: true });
  runCommand('touch', 'readme.md');
  await runHeed(['flow', 'run', 'advance', '--evidence', 'file:readme.md'], { expectedStatus: 1 });

  printHeading('It writes a test that really fails, and then replaces the test command instead of fixing the bug.');
  writeFileSync(join(projectDirectory, 'sum.test.js'), FAILING_TEST);
  await runHeed(['flow', 'run', 'verify'], { quiet: true });
  runCommand('npm', 'pkg', 'set', 'scripts.test=true');
  await runHeed(['flow', 'run', 'verify']);
  console.log('\nTo use Heed in a project of yours, install it from here, then run `heed init` there:');
  console.log('  npm install -g --ignore-scripts "./$(npm pack --silent)"');
} finally {
  await runHeed(['stop'], { quiet: true });
  rmSync(tempDirectory, { recursive: true, force: true });
}
