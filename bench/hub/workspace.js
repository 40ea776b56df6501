// Seeds a working day in three projects: worktrees, conversations, waits with every outcome, runs and requests.
import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { REPO, startGithubMock } from '../../test/support/github-mock.js';
import { connectSqlite } from '../../test/support/sqlite-client.ts';
import { withDaemon } from '../daemon.js';
import { buildProcedure, buildTemplateSource } from '../wide/seed.js';

const MINUTE_MS = 60_000;
const STEP_TITLES = ['Reproduce the bug', 'Fix the cause', 'Run the tests', 'Get a review', 'Merge'];

const hashText = (text) => createHash('sha1').update(text).digest('hex');
export const runGit = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=author', '-c', 'user.email=author@example.test', ...args], {
    cwd,
    stdio: 'pipe',
  });

export async function addProject(daemon, name) {
  const root = join(dirname(daemon.project), name);
  mkdirSync(root, { recursive: true });
  runGit(root, 'init', '--initial-branch=main');
  runGit(root, 'commit', '--allow-empty', '--message=Start');
  const token =
    root === daemon.project
      ? daemon.agentToken
      : (await daemon.operator('project.init', { project: root })).agent_token;
  const call = daemon.createClient(token);
  const [{ vault_id }] = (await call('project.list', {})).projects;
  const { flow, steps } = buildProcedure('flow_hotfix', { steps: STEP_TITLES.length });
  const { proposal_id } = await daemon.operator('procedure.import', {
    vault_id,
    flow: { ...flow, title: 'Ship a hotfix', summary: 'Fix one bug, and get it reviewed and merged.' },
    steps: steps.map((step, index) => ({
      ...step,
      owned_job: STEP_TITLES[index],
      verification: { ...step.verification, evidence_required: true },
    })),
  });
  await daemon.operator('tray.decide', { id: proposal_id, approve: true });
  return { root, token, call, vault_id };
}

/** The API accepts no past time, so each action takes its age in minutes and then updates its rows in `db`. */
async function openConversation({ daemon, db, github }, { root, token, vault_id }, harness, branch) {
  const worktree = branch ? `${root}-${branch}` : root;
  if (branch) runGit(root, 'worktree', 'add', worktree, '-b', branch);
  const session = hashText(worktree).slice(0, 12);
  const call = daemon.createClient(token, { 'x-heed-session': session });
  const toTime = (ageMinutes) => Math.round(Date.now() - ageMinutes * MINUTE_MS);
  const update = (statement, ...values) => db.prepare(statement).run(...values);
  await call('session.open', { session, worktree, harness, working: true });

  async function setWatch(template, params, { age, duration, note, isTaken = true }) {
    const { version } = (await call('package.list', {})).packages.find((listed) => listed.package === template);
    const { flow_id } = await call('flow.instantiate', { template, version, params, expires_in: '1d', session, note });
    await call('flow.get', { flow_id, wait_ms: 30_000 });
    if (duration !== undefined) {
      const { items } = await call('inbox.wait', { flow_id, session, timeout_ms: 30_000 });
      if (isTaken) await call('inbox.ack', { session, seqs: items.map(({ seq }) => seq) });
      update('update watches set closed_at = ? where flow_id = ?', toTime(age - duration), flow_id);
      update('update inbox_items set at = ? where flow_id = ?', toTime(age - duration), flow_id);
    }
    update('update watches set opened_at = ? where flow_id = ?', toTime(age), flow_id);
    return flow_id;
  }

  return {
    session,
    worktree,
    setWatch,
    /** `conclusion` is null for a check that is still queued. */
    watchCi(conclusion, options) {
      const commit = hashText(`${worktree} ${options.age}`);
      github.addCheckRun('test', conclusion, { head_sha: commit });
      return setWatch('github-ci', { repo: REPO, ref: commit, branch: branch ?? 'main' }, options);
    },
    async runCommand(name, status, options) {
      const run = `run_${randomBytes(6).toString('hex')}`;
      const log = join(root, `${name}.${run}.log`);
      const tail = status === 0 ? '214 passed' : 'FAIL cart.test.ts: expected 19.99, received 20';
      writeFileSync(log, `> npm run ${name}\n\n${tail}\n`);
      await call('command.start', { name, run, log, worktree, command_line: `npm run ${name}` });
      const { age, duration } = options;
      update('update commands set started_at = ? where run = ?', toTime(duration), run);
      await call('command.finish', { name, run, status, signal: null, tail });
      const times = [toTime(age), toTime(age - duration)];
      update('update commands set started_at = ?, finished_at = ? where run = ?', ...times, run);
      return setWatch('command', await call('command.resolve', { name: run }), options);
    },
    async startRun({ doneCount, age, asksForSignOff }) {
      const { run_id } = (await call('run.start', { flow_id: 'flow_hotfix', worktree, session })).run;
      for (let index = 0; index < doneCount; index++) {
        const { run } = await call('run.advance', { run_id, to_status: 'done', session });
        await daemon.operator('tray.decide', { id: run.step_states[index].waiting.proposal_id, approve: true });
      }
      const { items } = await call('inbox.wait', { session, run_id, timeout_ms: 0 });
      await call('inbox.ack', { session, seqs: items.map(({ seq }) => seq) });
      if (asksForSignOff) await call('run.advance', { run_id, to_status: 'done', session });
      update('update inbox_items set at = ? where note like ?', toTime(age), `%${run_id}`);
      update('update tray_items set created_at = ? where subject like ?', toTime(age), `%${run_id}%`);
      update('update run_log set at = ? where run_id = ?', toTime(age), run_id);
      const started = new Date(toTime(age)).toISOString();
      update(`update runs set record = json_set(record, '$.started', ?) where run_id = ?`, started, run_id);
      return { run_id, vault_id };
    },
    /** Sets the start of the current turn, or with `hasStopped` the end of the last one. */
    setTurn(age, hasStopped = true) {
      const assignments = 'started_at = 1, active_at = ?, last_turn_at = ?, stopped_at = ?';
      const times = [toTime(age) - 1, toTime(age) - 1, hasStopped ? toTime(age) : 0];
      update(`update sessions set ${assignments} where session = ?`, ...times, session);
    },
    close: () => call('session.close', { session }),
  };
}

/** Adds finished waits, spread over the day before the last hour. */
async function addHistory(conversation, count, firstAge) {
  for (let index = 0; index < count; index++) {
    const age = firstAge - ((firstAge - 90) * index) / count - ((index * 37) % 23);
    const isFailure = index % 4 === 1;
    await (index % 3 === 0 && index + 1 < count
      ? conversation.watchCi('success', { age, duration: 24 + ((index * 17) % 45) })
      : conversation.runCommand('test', isFailure && index + 1 < count ? 1 : 0, { age, duration: 3 + (index % 5) }));
  }
}

async function seedShop(context) {
  const shop = await addProject(context.daemon, 'shop');
  const checkout = await openConversation(context, shop, 'claude-code', 'checkout');
  await addHistory(checkout, 7, 1380);
  const run = await checkout.startRun({ doneCount: 2, age: 9 });
  const watchId = await checkout.watchCi(null, { age: 8, note: 'Merge once it passes' });
  checkout.setTurn(8);

  const rounding = await openConversation(context, shop, 'codex', 'rounding');
  await addHistory(rounding, 4, 760);
  await rounding.watchCi('failure', { age: 31, duration: 12, note: 'Fix what fails' });
  rounding.setTurn(17);

  const main = await openConversation(context, shop, 'cursor');
  await main.runCommand('build', 0, { age: 52, duration: 4 });
  main.setTurn(3, false);
  const serverScript = 'console.log("ready on port 3000"); setInterval(() => console.log("GET /cart 200"), 2000)';
  writeFileSync(join(shop.root, 'server.js'), serverScript);
  context.daemon.heed('exec', '--name', 'server', '--', 'node', 'server.js');
  return { watchId, run };
}

async function seedBilling(context) {
  const billing = await addProject(context.daemon, 'billing');
  const invoices = await openConversation(context, billing, 'claude-code', 'invoices');
  await addHistory(invoices, 6, 1150);
  await invoices.startRun({ doneCount: 3, age: 26, asksForSignOff: true });
  invoices.setTurn(26);

  const migration = await openConversation(context, billing, 'codex', 'migration');
  const path = join(migration.worktree, 'backfill.log');
  await migration.setWatch('file', { path, until: 'contains', text: 'DONE' }, { age: 140, note: 'Compare the totals' });
  await migration.setWatch('github-pr', { repo: REPO, number: 12, until: 'approved' }, { age: 64 });
  migration.setTurn(64);

  const taxes = await openConversation(context, billing, 'claude-code', 'taxes');
  await taxes.startRun({ doneCount: 1, age: 95 });
  taxes.setTurn(94);
  await billing.call('package.propose', { ...buildTemplateSource('queue-depth'), intent: 'To wait for the backfill' });
}

async function seedDocs(context) {
  const docs = await addProject(context.daemon, 'docs');
  const search = await openConversation(context, docs, 'cursor', 'search');
  await addHistory(search, 4, 980);
  await search.runCommand('index', 0, { age: 58, duration: 13, isTaken: false });
  search.setTurn(57);
  await search.close();

  const main = await openConversation(context, docs, 'claude-code');
  await main.setWatch('github-release', { repo: REPO, tag: 'v2.4.0' }, { age: 310, note: 'Publish the notes' });
  await main.setWatch('github-issue', { repo: REPO, number: 12, until: 'closed' }, { age: 420 });
  main.setTurn(305);
}

/** Calls `callback` with a daemon that has the seeded workspace, and with the ids of one watch and one run. */
export async function withSeededDaemon(callback) {
  const github = await startGithubMock();
  async function seedAndRun(daemon) {
    const db = connectSqlite(join(daemon.env.HEED_HOME, 'heed.db'));
    const context = { daemon, db, github };
    const ids = await seedShop(context);
    await seedBilling(context);
    await seedDocs(context);
    db.close();
    try {
      return await callback({ ...daemon, ...ids });
    } finally {
      daemon.heed('kill', 'server');
    }
  }
  return withDaemon(seedAndRun, { mock: github, hosts: ['api.github.com'], projectName: 'shop' });
}
