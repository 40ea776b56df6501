// Listing, fetching and projecting procedures, in a small store and a large one.
import assert from 'node:assert/strict';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { withDaemon } from './daemon.js';
import { runConcurrently, formatLatencies, runSequentially, reportResult, measureMs } from './measure.js';

const WORDS = 'build deploy review audit migrate backup rotate triage measure publish verify restore'.split(' ');
const getWord = (index) => WORDS[index % WORDS.length];

export function buildProcedure(index, { stepCount = 6, hasCodeBlock = false } = {}) {
  const codeBlock = hasCodeBlock ? `\n\n\`\`\`sh\nmake service${index}\n\`\`\`` : '';
  const buildStep = (stepIndex) => ({
    owned_job: `${getWord(index + stepIndex)} service${index} part ${stepIndex}`,
    instruction: `First ${getWord(index * 7 + stepIndex)} the service, then ${getWord(index * 5 + stepIndex)} it. Write down what you saw, with links, so that somebody else could check it.${stepIndex === 0 ? codeBlock : ''}`,
    trigger: 'The step before is done.',
    when_not_to_run: 'The service is down.',
    boundaries: ['Do not touch production data', 'Do not skip the notes'],
    output_shape: 'A short note.',
    verification: { kind: 'human_review', evidence_required: false, description: 'A person agrees.' },
  });
  const flow = {
    flow_id: `flow_p${index}`,
    title: `${getWord(index)} service${index}`,
    version: '1.0.0',
    scope: 'project',
    summary: `How to ${getWord(index)} service${index}.`,
    tags: [getWord(index), `team${index % 200}`],
  };
  return { flow, steps: Array.from({ length: stepCount }, (_, stepIndex) => buildStep(stepIndex)) };
}

export async function importProcedures(operator, startIndex, endIndex, options) {
  await runConcurrently(endIndex - startIndex, 50, async (index) => {
    const { proposal_id } = await operator('procedure.import', buildProcedure(startIndex + index, options));
    await operator('tray.decide', { id: proposal_id, approve: true });
  });
}

async function timeReads({ agent, heed }, count) {
  const timeCall = async (label, call) => {
    await runSequentially(100, call);
    reportResult(
      `${label}, among ${count.toLocaleString('en')}`,
      formatLatencies(await runSequentially(300, (index) => measureMs(() => call(index))), 0.95),
    );
  };
  const pickProcedureIndex = (index) => 1 + ((index * 7919) % (count - 1));
  const listProcedures = async (filter) => assert((await agent('procedure.list', filter)).flows.length > 0);
  await timeCall('list', () => listProcedures({}));
  await timeCall('list by a common tag', (index) => listProcedures({ tag: getWord(index) }));
  await timeCall('search for a rare word', (index) => listProcedures({ q: `service${pickProcedureIndex(index)}` }));
  await timeCall('search for two common words', (index) => listProcedures({ q: `${getWord(index)} somebody` }));
  await timeCall('get', async (index) =>
    assert.equal((await agent('procedure.get', { flow_id: `flow_p${pickProcedureIndex(index)}` })).steps.length, 6),
  );
  await timeCall('get of 100 steps', async () =>
    assert.equal((await agent('procedure.get', { flow_id: 'flow_p0' })).steps.length, 100),
  );
  await timeCall('project as a skill', async (index) =>
    assert(
      (
        await agent('procedure.project', { flow_id: `flow_p${pickProcedureIndex(index)}`, harness: 'cursor_skill' })
      ).projection.rendered.includes('## 6.'),
    ),
  );
  reportResult(
    `heed flow get, among ${count.toLocaleString('en')}`,
    formatLatencies(
      await runSequentially(20, (index) => measureMs(() => heed('flow', 'get', `flow_p${pickProcedureIndex(index)}`))),
    ),
  );
}

export const SKILL_DIRECTORIES = ['.agents/skills', '.claude/skills'];

/** Times `writeSkills` in a project without skills, and asserts that each directory gets at least `count` skills. */
export async function timeSkillWrite(project, count, writeSkills) {
  for (const directory of ['.agents', '.claude', '.heed'])
    rmSync(join(project, directory), { recursive: true, force: true });
  const elapsedMs = await measureMs(writeSkills);
  for (const directory of SKILL_DIRECTORIES) assert(readdirSync(join(project, directory)).length >= count);
  return elapsedMs;
}

export const timeOneProjection = ({ heed, project }, count, selector) =>
  timeSkillWrite(project, count, () => heed('flow', 'project', selector, '--target', ...SKILL_DIRECTORIES));

/** As after every procedure has changed. */
export function timeUncachedProjection(daemon, count, selector) {
  rmSync(join(daemon.env.HEED_HOME, 'render-cache'), { recursive: true, force: true });
  return timeOneProjection(daemon, count, selector);
}

async function timeProjection(daemon, label, count, selector) {
  const samples = await runSequentially(count > 1000 ? 1 : 7, () => timeUncachedProjection(daemon, count, selector));
  reportResult(`heed flow project ${label} as skills, to two directories`, formatLatencies(samples));
  const checkProjection = () =>
    assert.match(
      daemon.heed('flow', 'project', selector, '--check', '--target', ...SKILL_DIRECTORIES),
      /: \d+ clean\.$/m,
    );
  reportResult(
    '  with --check, when up to date',
    formatLatencies(await runSequentially(3, () => measureMs(checkProjection))),
  );
}

export function benchmarkProcedures() {
  return withDaemon(async (daemon) => {
    await importProcedures(daemon.operator, 0, 1, { stepCount: 100 });
    await importProcedures(daemon.operator, 1, 100);
    await timeReads(daemon, 100);
    await timeProjection(daemon, '1', 1, 'flow_p1');
    await timeProjection(daemon, '100', 100, '--all');
    await importProcedures(daemon.operator, 100, 500);
    await timeProjection(daemon, '500', 500, '--all');
    await importProcedures(daemon.operator, 500, 10_000);
    await timeReads(daemon, 10_000);
    await timeProjection(daemon, '1 of 10,000', 1, 'flow_p1');
    await timeProjection(daemon, '10,000', 10_000, '--all');
  });
}
