import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTempDirectory, writeTestFile } from '../../../../test/support/files.ts';
import { writeReleasedFiles } from '../../../../test/support/released-connection.ts';
import { renderHeedSkill } from '../../../harnesses/skill.ts';
import { describeImportableDocuments } from './find-documents.ts';

it("offers the user's skill for import, and not Heed's skill of any release", () => {
  const root = createTempDirectory();
  writeReleasedFiles(createTempDirectory(), root);
  writeTestFile(join(root, '.cursor/skills/heed/SKILL.md'), renderHeedSkill());
  writeTestFile(join(root, '.claude/skills/deploy/SKILL.md'), '# Deploy');
  expect(describeImportableDocuments(root)).toEqual([expect.stringMatching(/^1 file .*: \S+deploy\/SKILL\.md\. /)]);
});
