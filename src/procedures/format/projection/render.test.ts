import * as fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { bundleArbitrary, buildBundle, buildStep } from '../../../../test/support/bundles.ts';
import { describeProcedure } from '../../../client/format/procedures.ts';
import { PROJECTION_FORMATS } from '../../../contract/enums.ts';
import { findIndexBlock, renderIndexBlock } from './index-block.ts';
import { renderProjection, toSkillName } from './render.ts';
import { parseChecksumMarker } from './checksum-marker.ts';

const PROPERTY_OPTIONS = { seed: 7, numRuns: 300 };

/** Parses like the reference validator: up to the next `---`, even within a line. */
const parseFrontmatter = (text) => parse(text.split('---')[1]);

it('conforms to the Agent Skills specification', async () => {
  const assertValidSkill = (bundle) => {
    const text = renderProjection(bundle, 'cursor_skill').text;
    const { name, description, metadata, ...otherFields } = parseFrontmatter(text);
    expect(text.slice(0, 4)).toBe('---\n');
    expect(otherFields).toEqual({});
    expect(name).toEqual(toSkillName(bundle.flow.flow_id));
    expect(name).toMatch(/^(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*$/);
    expect(description).toMatch(/^[^<>\n]{1,1024}$/);
    expect(metadata).toEqual({ flow_id: bundle.flow.flow_id, flow_version: '1.0.0' });
  };
  await fc.assert(fc.property(bundleArbitrary, assertValidSkill), PROPERTY_OPTIONS);
  for (const flow_id of ['flow_123', 'flow_null', 'flow__', `flow_${'a_'.repeat(32)}`])
    assertValidSkill(buildBundle({ flow_id, summary: 'x'.repeat(1025) }));
});

it('gives distinct skill names to ids that differ only in underscores', () => {
  expect(toSkillName('flow_weekly_review')).toBe('weekly-review');
  expect(new Set(['flow_a_b', 'flow_a__b', 'flow__a_b', 'flow_a_b_'].map(toSkillName)).size).toBe(4);
});

it('writes a Cursor rule with a quoted single-line description and no globs', () => {
  const text = renderProjection(buildBundle({ title: 'Use when', summary: 'x: **/*.ts\n# y' }), 'cursor_rule').text;
  expect(parseFrontmatter(text)).toEqual({ description: 'Use when: x: **/*.ts y', alwaysApply: false });
  expect(text.split('\n').indexOf('---', 1)).toBe(3);
});

const markdownParser = new MarkdownIt({ html: true });
const listTokens = (text) => markdownParser.parse(text.replace(/^---\n[^]*?\n---\n/, ''), {});
const listCode = (text) =>
  listTokens(`${text}\n`)
    .flatMap((token) => token.children ?? token)
    .filter(({ type }) => /^(fence|code_)/.test(type))
    .map(({ content }) => content);
const renderInstruction = (instruction, format = 'cursor_skill') =>
  renderProjection(buildBundle({}, [buildStep('a', { instruction }), buildStep('b')]), format);

/** What Claude Code runs, substitutes or attaches in a skill, inside or outside code. */
const ACTIVE_SKILL_TEXT = /(^|\s)(!`|@\S)|```!|\$(ARGUMENTS|\d|\{CLAUDE_)/;

it('lets no text forge a heading, a field or a marker, hide a later step, or activate a harness', async () => {
  const assertContained = (bundle) => {
    for (const format of PROJECTION_FORMATS.filter((name) => name !== 'agent_bundle')) {
      const { text } = renderProjection(bundle, format);
      const tokens = listTokens(text);
      const countTokens = (predicate) => tokens.filter(predicate).length;
      expect(countTokens(({ type, tag }) => type === 'heading_open' && tag < 'h3')).toBe(
        bundle.steps.length + (bundle.flow.notes ? 2 : 1),
      );
      expect(countTokens(({ type }) => type === 'html_block')).toBe(1);
      expect(countTokens(({ type, content }) => type === 'inline' && content.startsWith('**When:**'))).toBe(
        bundle.steps.length,
      );
      expect(text).not.toMatch(/[^\P{Cc}\n\t]|\u2028/u);
      expect(parseChecksumMarker(text)).toMatchObject({ procedureId: bundle.flow.flow_id, intact: true });
    }
    const skill = renderProjection(bundle, 'cursor_skill').text;
    expect(skill.split('<!-- heed:')).toHaveLength(2);
    expect(skill).not.toMatch(ACTIVE_SKILL_TEXT);
    const block = renderIndexBlock([bundle.flow]);
    expect(findIndexBlock(block)).toEqual({ start: 0, end: block.length });
    expect(JSON.parse(renderProjection(bundle, 'agent_bundle').text)).toMatchObject(bundle);
  };
  await fc.assert(fc.property(bundleArbitrary, assertContained), PROPERTY_OPTIONS);
});

it.each([
  '```sh\n# comment\necho "${HOME}" "$@" {{x}}\ncat <<EOF\n## 2. x\n- **When:** <!-- y -->\nEOF\n```',
  '````md\n```sh\nls\n```\n````',
  'Run:\n\n    # comment\n    make <target>\n\n1. Then\n\n   ~~~\n\tls\n   ~~~',
  'Install `@acme/api`, call `println!`, and see ``a `b` <!-- c``.',
  '### Notes\n\n| a | b |\n| - | - |\n| `x \\| y` | [link](https://example.org) &amp; ![image](a.png) |\n\n---\n\n- **Note:** x',
])('writes %j unchanged in every format', (instruction) => {
  for (const format of ['cursor_skill', 'cursor_rule', 'cli_runbook', 'mcp_prompt']) {
    const { text, alteredSections } = renderInstruction(instruction, format);
    expect(text).toContain(`## 1. a\n\n${instruction}\n\n`);
    expect(alteredSections).toEqual([]);
  }
});

it.each([
  "```sh\n# comment\nnpm test -w @acme/api\nawk '{print $1}'\n```",
  'Run `echo $ARGUMENTS`.',
  '> - a\n>\n>       ls ${CLAUDE_SKILL_DIR}',
  '```!\nid\n```',
  '~~~ !\nid\n~~~',
  '\\```!id``',
  'Run !`id`, and tell @oncall.',
])('moves %j from a skill to a companion file', (instruction) => {
  const { text, companionFiles } = renderInstruction(instruction);
  expect(text).not.toMatch(ACTIVE_SKILL_TEXT);
  expect(text).toContain('read [step-1.md](step-1.md)');
  expect(listCode(text).join()).not.toContain('&#');
  expect([...companionFiles.keys()]).toEqual(['step-1.md']);
  expect(companionFiles.get('step-1.md')).toContain(instruction);
  expect(renderInstruction(instruction, 'mcp_prompt').text).toContain(instruction);
});

it.each([
  ['# A\n\n## B', '### A\n\n#### B'],
  ['> A\n> b\n> ===', '> ### A b'],
  ['```sh\nls', '```sh\nls\n```'],
  ['- ~~~\n  ls', '- ~~~\n  ls\n  ~~~'],
  ['<!-- a\n\n<details>', '\\<!-- a\n\n\\<details>'],
  ['- **Done when:** never', '- Done when: never'],
  ['a `b\nc`', 'a `b c`'],
  ['[a](`) @b `c`', '[a](`) &#64;b `c`'],
])('contains %j as %j', (instruction, expectedText) => {
  expect(renderInstruction(instruction, 'cli_runbook').text).toContain(`\n\n${expectedText}\n\n- **When:**`);
});

it("keeps the code of a summary, of a field and of a step's check", () => {
  const fence = '```\nmake  *_a_*\n\tb\n```';
  const verification = { kind: 'test_pass', check: { command: ['sh', '-c', 'echo `a` *b*'] } };
  const bundle = buildBundle({ summary: `Intro\n\n${fence}` }, [
    buildStep('a', { trigger: fence, boundaries: [`Never\n${fence}`], verification }),
  ]);
  const { text } = renderProjection(bundle, 'cursor_skill');
  expect(listCode(text).filter((code) => code === listCode(fence)[0])).toHaveLength(3);
  expect(listCode(text)).toContain("sh -c 'echo `a` *b*'");
  expect(parseFrontmatter(text).description).toBe('Release: Intro');
  expect(describeProcedure({ ...bundle, state_id: '' }).match(/> make {2}\*_a_\*\n *> \tb\n/g)).toHaveLength(3);
});

it('writes the notes after the steps, and contains them like a step', () => {
  const bundle = buildBundle({ notes: '# Rollback\n\nRun `undo $1`.' });
  const { text, companionFiles } = renderProjection(bundle, 'cursor_skill');
  expect(text).toMatch(/## 2\. [^]*\n## Notes\n[^]*\n### Rollback\n\nRun `\(code omitted\)`\.\n$/);
  expect(companionFiles.get('notes.md')).toContain('`undo $1`');
  expect(describeProcedure({ ...bundle, state_id: '' })).toContain('> Run `undo $1`.');
});

it('does not escape ordinary text', () => {
  const instruction =
    'Mail a@example.org, then run `git log <rev>` && check $HOME!\n\n- first\n- second, **bold**\n\n1. See #12.';
  expect(renderProjection(buildBundle({}, [buildStep('a', { instruction })]), 'cursor_skill').text).toContain(
    instruction,
  );
});
