// Counts each side's wrong answers on waits that both can express. wait-on searches a file through `command:grep`.
import { once } from 'node:events';
import { appendFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { reportResult } from '../measure.js';
import { allocatePort, Scenario } from './scenario.js';

const TIMEOUT = '6s';
const DAY_SECONDS = 86_400;

function writeOldFile(path, content) {
  writeFileSync(path, content);
  const timeSeconds = Date.now() / 1000 - DAY_SECONDS;
  utimesSync(path, timeSeconds, timeSeconds);
}

const searchLog = (path) => ({
  Heed: ['file', path, '--until', 'contains', '--text', 'DONE'],
  'wait-on': [`command:grep -q DONE ${path}`],
});

function prepareGrowingFile({ directory }, intervalMs) {
  const path = join(directory, 'output');
  return {
    Heed: ['file', path],
    'wait-on': [path],
    async runEvents() {
      for (const deadline = performance.now() + 3000; performance.now() < deadline; await sleep(intervalMs))
        appendFileSync(path, 'data\n');
    },
  };
}

async function prepareServer(scenario, settings) {
  const port = allocatePort();
  await (
    await scenario.startServer()
  )({ port, ...settings });
  return port;
}

/** A case with `expectsSuccess` must succeed, and only after its `runEvents`. Any other case must not succeed. */
const CASES = [
  {
    label: 'A file is written every 250 ms',
    expectsSuccess: true,
    prepare: (scenario) => prepareGrowingFile(scenario, 250),
  },
  {
    label: 'A file is written every 20 ms',
    expectsSuccess: true,
    prepare: (scenario) => prepareGrowingFile(scenario, 20),
  },
  {
    label: 'A day-old log holds DONE',
    prepare({ directory }) {
      const path = join(directory, 'build.log');
      writeOldFile(path, 'DONE\n');
      return searchLog(path);
    },
  },
  {
    label: 'A day-old file matches a wildcard',
    prepare({ directory }) {
      writeOldFile(join(directory, 'old.tgz'), 'data');
      return { Heed: ['file', `${directory}/*.tgz`], 'wait-on': [`command:ls ${directory}/*.tgz`] };
    },
  },
  {
    label: 'DONE is written just before a rotation',
    expectsSuccess: true,
    prepare({ directory }) {
      const path = join(directory, 'build.log');
      writeFileSync(path, 'compiling\n');
      return {
        ...searchLog(path),
        // The glob lets grep read the rotated file too.
        'wait-on': [`command:grep -q DONE ${path}*`],
        async runEvents() {
          await sleep(500);
          appendFileSync(path, 'DONE\n');
          renameSync(path, `${path}.1`);
          writeFileSync(path, '');
        },
      };
    },
  },
  {
    label: 'A port accepts and closes at once',
    async prepare(scenario) {
      const port = await prepareServer(scenario, { dropsConnections: true });
      return { Heed: ['port', String(port)], 'wait-on': [`tcp:127.0.0.1:${port}`] };
    },
  },
  {
    label: 'A server returns 503',
    async prepare(scenario) {
      const port = await prepareServer(scenario, { status: 503 });
      return { Heed: ['port', String(port), '--path', '/'], 'wait-on': [`http-get://127.0.0.1:${port}/`] };
    },
  },
  {
    label: 'A process exits and stays a zombie',
    expectsSuccess: true,
    async prepare(scenario) {
      const script = 'sleep 60 & echo $!; exec sleep 60';
      const parent = scenario.startProcess('sh', ['-c', script], { stdio: ['ignore', 'pipe', 'ignore'] });
      const pid = Number(await once(parent.stdout, 'data'));
      return {
        Heed: ['process', String(pid)],
        'wait-on': ['--reverse', `/proc/${pid}`],
        runEvents: () => sleep(500).then(() => process.kill(pid, 'SIGKILL')),
      };
    },
  },
  {
    label: 'A pid does not exist',
    // Linux assigns no pid this high.
    prepare: () => ({ Heed: ['process', '4194304'], 'wait-on': ['--reverse', '/proc/4194304'] }),
  },
];

/** Returns a description of the wrong answer, or undefined for a correct one. */
async function findWrongAnswer(daemon, side, { prepare, expectsSuccess }) {
  using scenario = new Scenario(daemon);
  const wait = await prepare(scenario);
  const { exit } = await scenario.startWaiter(side, [...wait[side], '--timeout', TIMEOUT]);
  await wait.runEvents?.();
  const eventsEndedAt = performance.now();
  const { status, exitedAt } = await exit;
  if (!expectsSuccess) return status === 0 ? 'false success' : undefined;
  if (status !== 0) return 'missed';
  return exitedAt < eventsEndedAt ? 'too early' : undefined;
}

export async function compareAnswers(daemon) {
  const wrongCounts = { Heed: 0, 'wait-on': 0 };
  for (const testCase of CASES) {
    const results = [];
    for (const side of Object.keys(wrongCounts)) {
      const wrongAnswer = await findWrongAnswer(daemon, side, testCase);
      if (wrongAnswer) wrongCounts[side]++;
      results.push(`${side}: ${wrongAnswer ?? 'correct'}`);
    }
    reportResult(testCase.label, results.join('; '));
  }
  for (const [side, count] of Object.entries(wrongCounts))
    reportResult(`Wrong answers of ${side}`, `${count} of ${CASES.length}`);
}
