import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { InvalidArgumentError, program } from 'commander';
import { runKillSoak } from './kills.ts';
import { runMonthSoak } from './month.ts';
import { runSeedWorker, replaySeed, runSeedSoak } from './seeds.ts';

const createIntegerParser = (min) => (text) => {
  if (/^\d+$/.test(text) && Number(text) >= min) return Number(text);
  throw new InvalidArgumentError(`The value must be an integer of at least ${min}.`);
};

const setExitCode = (hasPassed) => void (process.exitCode = hasPassed ? 0 : 1);

program.name('npm run soak --');

program
  .command('seeds', { isDefault: true })
  .description('compare Heed with a model, under random actions, clock jumps and crashes')
  .option('--seeds <count>', 'number of seeds', createIntegerParser(1), 100_000)
  .option('--from <seed>', 'the first seed', createIntegerParser(0), 0)
  .option('--jobs <count>', 'number of processes', createIntegerParser(1), availableParallelism())
  .option('--seed <seed>', 'replay one seed alone, and print its trace if it fails', createIntegerParser(0))
  .action(async (options) =>
    setExitCode(await (options.seed === undefined ? runSeedSoak(options) : replaySeed(options.seed))),
  );

program
  .command('kills')
  .description('kill a real daemon under load, and verify that each accepted event yields one item, in order')
  .option('--rounds <count>', 'number of kills', createIntegerParser(1), 500)
  .action(async ({ rounds }) => {
    const { eventCount, interruptedKillCount, duplicateCount } = await runKillSoak(rounds, console.log);
    console.log(
      `${rounds} kills, ${interruptedKillCount} with events in flight. ${eventCount} events each yielded one item, in order.`,
    );
    console.log(`${duplicateCount} were stored but not acknowledged, and were detected as duplicates on retry.`);
  });

program
  .command('month')
  .description('run 100 one-minute watches on the manual clock, and verify that memory and disk usage stabilize')
  .option(
    '--days <count>',
    'number of days; final usage is compared with usage after the first third',
    createIntegerParser(1),
    30,
  )
  .action(async ({ days }) => setExitCode(await runMonthSoak(days)));

program
  .command('harnesses')
  .description(
    'send notices to the real Claude Code and Codex, first without kills and then with hooks and the daemon killed',
  )
  .option('--notices <count>', 'number of notices in each of the two phases', createIntegerParser(10), 200)
  .option(
    '--seed <seed>',
    'the seed of the times at which notices fire and processes are killed',
    createIntegerParser(0),
    0,
  )
  .action(({ notices, seed }) => {
    // The test script runs the harnesses in their network and PID namespaces.
    const testScript = fileURLToPath(new URL('../../scripts/test.js', import.meta.url));
    const env = { ...process.env, HEED_SOAK_NOTICES: String(notices), HEED_SOAK_SEED: String(seed) };
    const args = [testScript, 'test/harnesses/soak.test.ts', '--reporter=verbose'];
    setExitCode(spawnSync(process.execPath, args, { env, stdio: 'inherit' }).status === 0);
  });

program.command('worker', { hidden: true }).action(runSeedWorker);

await program.parseAsync();
