import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as z from 'zod';
import { manifestSchema } from '../../../contract/manifest.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { getBuiltFilePath } from '../../../core/installation.ts';
import { validateTemplateSource } from '../../../watches/templates/validate.ts';

const SCRIPT = `/// <reference path="./heed-script.d.ts" />

// This runs for each check. What it returns is shown as the watch's present reading.
const stat = await fs.stat(params.path);
if (!stat.exists) return 'it does not exist';
if (stat.size < params.bytes) return \`it has \${stat.size} bytes\`;

await sink.digest(self.agent_id, { title: \`It has grown to \${stat.size} bytes\`, body: params.path });
await sink.wait.resolve('met');
await instance.end();
`;

const buildManifest = (id: string, root: string) => ({
  $schema: './manifest.schema.json',
  id,
  version: 1,
  purpose: 'A file grows past a size',
  trigger: { schedule: { interval: '5m', on_change: true } },
  fs: { read: ['$params.path'] },
  sinks: [{ agent: '$self', digest_max: 'wake' }, { kind: 'wait' }],
  params: {
    path: { type: 'path', under: [root], description: 'The file' },
    bytes: { type: 'integer', min: 1, max: 1e12, default: 1000, description: 'The size to wait for' },
  },
  template: { max_per_agent: 10, max_lifetime: '7d' },
});

const buildStatReplies = (size: number) => ({ 'fs.stat': [{ exists: true, kind: 'file', size, mtime_ms: 0 }] });

const TEST_FILE = {
  params: { path: 'example.log' },
  checks: [
    { replies: buildStatReplies(10), expect: { items: 0, ended: false } },
    { replies: buildStatReplies(2000), expect: { items: 1, outcome: 'met', ended: true } },
  ],
};

/** Manifest schema branches that only forbid a field have no JSON Schema form, and editors do not need them. */
const buildEditorSchema = () =>
  z.toJSONSchema(manifestSchema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });

const formatJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** Writes a working template into `directory`, and returns the file names. */
export function scaffoldTemplate(directory: string, root: string): string[] {
  const manifest = formatJson(buildManifest(basename(resolve(directory)), root));
  validateTemplateSource({ manifest, script: SCRIPT }, { now: Date.now(), forbidden: [] });
  const files = Object.entries({
    'manifest.json': manifest,
    'script.js': SCRIPT,
    'test.json': formatJson(TEST_FILE),
    'heed-script.d.ts': readFileSync(getBuiltFilePath('heed-script.d.ts'), 'utf8'),
    'manifest.schema.json': formatJson(buildEditorSchema()),
  });
  const [existingName] = files.find(([name]) => existsSync(join(directory, name))) ?? [];
  if (existingName)
    throw new Refusal('state_conflict', `${join(directory, existingName)} exists already. Nothing was written.`);
  mkdirSync(directory, { recursive: true });
  for (const [name, content] of files) writeFileSync(join(directory, name), content);
  return files.map(([name]) => name);
}
