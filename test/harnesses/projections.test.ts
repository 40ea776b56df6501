import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { claudeCodeDriver as driver } from './support/claude-code.ts';
import { createHarnessMachine } from './support/machine.ts';

const LITERAL_CODE = '```sh\n# comment\ncat <<EOF\n${HOME} {{x}} "$@" "@private.txt"\nEOF\n```';
const ACTIVE_LINES = [
  "npm test -w @private.txt | awk '{print $1}'",
  'echo $ARGUMENTS ${CLAUDE_SESSION_ID} !`touch executed`',
  '```! touch executed ```',
];

it("gives Claude Code the author's code, and nothing to run, substitute or attach", async () => {
  const { heed, model, openConversation } = await createHarnessMachine([driver]);
  writeTestFile(join(heed.project, 'private.txt'), 'PRIVATE CONTENT');
  const activeText = ACTIVE_LINES.join('\n');
  const draft = buildDraft({ summary: 'See @private.txt' }, [
    buildStep('Literal', { instruction: LITERAL_CODE }),
    buildStep('Active', {
      instruction: `${activeText}\n\n~~~\n${activeText}\n~~~\n\n    ${ACTIVE_LINES[0]}\n\n\`a @private.txt b\``,
    }),
  ]);
  const draftPath = writeTestFile(join(heed.baseDirectory, 'draft.json'), JSON.stringify(draft));
  await heed.asOperator(['approve', (await heed.json(['flow', 'propose', draftPath])).proposal_id]);
  await heed.run(['flow', 'project', 'flow_release', '--target', '.claude/skills']);
  await heed.run(['flow', 'project', 'flow_release', '--harness', 'cli_runbook', '--out', 'CLAUDE.md']);
  const conversation = await openConversation(driver, { flags: ['--allowedTools', 'Skill'] });
  async function submitCommand(command) {
    const script = model.addScript([]);
    await conversation.terminal.submit(`${command} ${script.id}`);
    await conversation.waitForTurnEnd(script);
  }

  const [, ...exactTexts] = await conversation.runTurn(
    { tool: 'Skill', input: { skill: 'release', args: 'first second' } },
    { tool: 'Read', input: { file_path: join(heed.project, '.claude/skills/release/step-2.md') } },
    { shell: 'heed flow get flow_release' },
    { shell: 'heed flow run start flow_release > /dev/null; heed flow run next' },
  );
  await submitCommand('/release first second');
  const activeCount = conversation.countInInputs(activeText);
  await submitCommand('/mcp__heed__flow_release');

  for (const line of ACTIVE_LINES) for (const text of exactTexts.slice(0, 2)) expect(text).toContain(line);
  expect(exactTexts[2]).toContain(LITERAL_CODE.replace(/^/gm, '> '));
  expect(conversation.countInInputs(activeText), 'the prompt, in prose and in code').toBe(activeCount + 2);
  expect(conversation.countInInputs(LITERAL_CODE), 'CLAUDE.md, the skill twice, and the prompt').toBe(4);
  expect(conversation.readInputs()).not.toContain('PRIVATE CONTENT');
  expect(existsSync(join(heed.project, 'executed'))).toBe(false);
});
