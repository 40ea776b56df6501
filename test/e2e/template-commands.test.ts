import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { buildTestManifest } from '../support/templates.ts';

describe('heed template', () => {
  /** Registers the template `probe` from UTF-16 files with CRLF line endings, as PowerShell writes them. */
  async function createRegisteredTemplateFixture() {
    const heed = await createInProcessCliFixture();
    const params = {
      note: { type: 'string', max_bytes: 9 },
      no_go: { type: 'integer', min: 0, max: 9 },
      wait: { type: 'enum', values: ['a'] },
    };
    const encodeUtf16 = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
    writeTestFile(
      join(heed.project, 'mine/manifest.json'),
      encodeUtf16(JSON.stringify(buildTestManifest({ params }), null, 2)),
    );
    writeTestFile(join(heed.project, 'mine/script.js'), encodeUtf16('// é\nreturn params;'));
    return { ...heed, registration: await heed.asOperator(['template', 'register', 'mine']) };
  }

  it('registers UTF-16 files as a pending template', async () => {
    const { asOperator, registration } = await createRegisteredTemplateFixture();
    expect(registration.stdout).toContain('heed template approve probe 1');
    expect((await asOperator(['template', 'show', 'probe'])).stdout).toContain('State: pending');
  });

  it("generates flags from the manifest's parameters", async () => {
    const { asOperator, json } = await createRegisteredTemplateFixture();
    await asOperator(['template', 'approve', 'probe']);
    const { result } = await json(['watch', 'probe', 'first', '--no_go', '3', '--param', 'wait=a', '--note', 'mine']);
    expect(result).toEqual({ note: 'first', no_go: 3, wait: 'a' });
  });

  it('stops the watches of a revoked version', async () => {
    const { asOperator, run } = await createRegisteredTemplateFixture();
    await asOperator(['template', 'approve', 'probe']);
    await run(['watch', 'probe', 'first', '--no_go', '3', '--param', 'wait=a']);
    expect((await asOperator(['template', 'revoke', 'probe', '1'])).stdout).toContain('stopped 1 watch.');
  });
});
