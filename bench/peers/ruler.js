// Runs ruler on the skills that Heed wrote, with all other ruler features disabled.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SKILL_DIRECTORIES, timeSkillWrite } from '../procedures.js';
import { withTempDirectory } from '../servers.js';

const RULER_PATH = join(import.meta.dirname, 'node_modules/.bin/ruler');
const APPLY_ARGS = ['apply', '--agents', 'claude,codex', '--local-only', '--no-mcp', '--no-gitignore', '--no-backup'];

const readSkills = (directory) =>
  readdirSync(directory, { recursive: true })
    .filter((path) => path.endsWith('SKILL.md'))
    .toSorted((a, b) => a.localeCompare(b))
    .map((path) => readFileSync(join(directory, path), 'utf8'));

/** Calls `callback` with a function that times one projection of the `count` skills in `project`. */
export function withRuler({ project, env }, count, callback) {
  return withTempDirectory((cwd) => {
    const sourceDirectory = join(cwd, '.ruler/skills');
    cpSync(join(project, SKILL_DIRECTORIES[0]), sourceDirectory, { recursive: true });
    writeFileSync(join(cwd, '.ruler/AGENTS.md'), '# Rules\n');
    const skills = readSkills(sourceDirectory);
    assert.equal(skills.length, count);
    return callback(async () => {
      const elapsedMs = await timeSkillWrite(cwd, count, () =>
        execFileSync(process.execPath, [RULER_PATH, ...APPLY_ARGS], { cwd, env, stdio: 'pipe' }),
      );
      for (const directory of SKILL_DIRECTORIES) assert.deepEqual(readSkills(join(cwd, directory)), skills);
      return elapsedMs;
    });
  });
}
