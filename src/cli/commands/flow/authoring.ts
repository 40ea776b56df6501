import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import type { Connection } from '../../../client/connection.ts';
import type { Call, Request } from '../../../contract/operations/index.ts';
import type { Bundle } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import type { Scope } from '../../../contract/enums.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { escapeControlCharacters, formatCount, quoteShellArgument } from '../../../core/text.ts';
import { createFile } from '../../../core/write-file.ts';
import { toAuthoringForm, deriveProcedureId } from '../../../procedures/format/authoring-form.ts';
import { createBlankProcedure } from '../../../procedures/format/blank-procedure.ts';
import { incrementVersionIfUnchanged } from '../../../procedures/format/diff.ts';
import { suggestProof } from '../../../procedures/format/import/suggest-proof.ts';
import { buildFrontmatter, renderBlankMarkdown, renderMarkdown } from '../../../procedures/format/markdown/render.ts';
import { isMarkdownName } from '../../../procedures/format/source-file.ts';
import { toYaml } from '../../../procedures/format/yaml-text.ts';
import { normalizeForComparison } from '../../../procedures/format/projection/checksum-marker.ts';
import { readBundleText } from '../../../procedures/format/shared-directory.ts';
import { validateBundle } from '../../../procedures/format/validate.ts';
import { formatWarning, listBundleWarnings } from '../../../procedures/format/warnings.ts';
import { hasTerminal, importPrompts } from '../../identity.ts';
import { printToStderr, printResult, type CommonOptions } from '../../terminal/output.ts';
import { resolveVaultContext, printProposal, type FlowOptions } from './context.ts';
import { readSourceText, withBundleText } from './source-files.ts';

type SourceFormat = 'markdown' | 'yaml';

const EXTENSIONS: Record<SourceFormat, string> = { markdown: 'md', yaml: 'yaml' };
const EDIT_HINT = 'Leave the version as it is, and Heed raises it as far as your change needs.';

export interface NewOptions extends CommonOptions {
  out?: string;
  format?: SourceFormat;
  scope: Scope;
}

export interface ProposeOptions extends FlowOptions {
  intent?: string;
  baseStateId?: string;
  externalRef?: string;
  format?: SourceFormat;
}

export async function writeNewProcedure(title: string, options: NewOptions): Promise<void> {
  const flow_id = deriveProcedureId(title);
  const { format, out: file = `${flow_id}.${EXTENSIONS[format ?? 'markdown']}`, scope } = options;
  const isMarkdown = format ? format === 'markdown' : isMarkdownName(file);
  if (isMarkdown !== isMarkdownName(file))
    throw new Refusal('invalid_params', `--out ${file} does not have the extension of --format ${format}.`);
  const document = createBlankProcedure(flow_id, title, scope);
  const { flow } = validateBundle(document, Date.now());
  if (existsSync(file)) throw new Refusal('state_conflict', `${file} exists already. Nothing was written.`);
  const formatData = (): string =>
    file.endsWith('.json') ? `${JSON.stringify(document, null, 2)}\n` : toYaml(document);
  createFile(file, isMarkdown ? renderBlankMarkdown(flow) : formatData());
  await printResult(
    options,
    { flow_id, file },
    `Wrote ${file}. Edit it, then: heed flow propose ${quoteShellArgument(file)}`,
  );
}

export async function validateFiles(files: string[], options: CommonOptions): Promise<void> {
  const results = await Promise.allSettled(
    files.map(async (file) =>
      withBundleText(await readSourceText(file), file, ({ flow, steps }) => ({
        file,
        flow_id: flow.flow_id,
        version: flow.version,
        steps: steps.length,
        warnings: listBundleWarnings({ steps }),
      })),
    ),
  );
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason as unknown] : []));
  if (errors.length > 0)
    throw errors.length === 1 ? errors[0] : new Refusal('flow_invalid', errors.map(getErrorMessage).join('\n'));
  const validFiles = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  await printResult(
    options,
    { valid: true, files: validFiles },
    validFiles
      .flatMap(({ file, flow_id, version, steps, warnings }) => [
        `${file}: ${flow_id} ${version} is valid, with ${formatCount(steps, 'step')}.`,
        ...warnings.map(formatWarning),
      ])
      .join('\n'),
  );
}

async function proposeFile(
  call: Call,
  vault_id: string | undefined,
  file: string,
  options: ProposeOptions,
  transformBundle = (bundle: Bundle) => bundle,
) {
  const sendBundle = (bundle: Bundle, proposalFields: Record<string, unknown>) => {
    const { flow, steps } = transformBundle(bundle);
    const request = {
      intent: options.intent ?? proposalFields['intent'] ?? `Proposed from ${basename(file)}.`,
      base_state_id: options.baseStateId ?? proposalFields['base_state_id'],
      external_ref: options.externalRef ?? proposalFields['external_ref'],
    };
    return call('procedure.propose', { ...request, vault_id, flow, steps } as unknown as Request<'procedure.propose'>);
  };
  return withBundleText(await readSourceText(file), file, sendBundle, options);
}

export async function proposeProcedure(connection: Connection, file: string, options: ProposeOptions): Promise<void> {
  const { call, vault_id } = await resolveVaultContext(connection, options);
  await printProposal(options, await proposeFile(call, vault_id, file, options));
}

/** `$EDITOR` is a shell command, such as `code --wait`. */
function openEditor(file: string): void {
  const editor = process.env['VISUAL'] || process.env['EDITOR'] || (hasTerminal() && 'vi');
  if (!editor)
    throw new Refusal('invalid_params', 'There is no terminal and no $EDITOR. Edit the file, then propose it.');
  const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' });
  if (status !== 0)
    throw new Refusal('invalid_params', `The editor exited with status ${status}, so nothing was proposed.`);
}

/** Any other file beside `file` counts, because an editor that crashed may have left a recovery file. */
function hasEdits(file: string, original: string): boolean {
  return readdirSync(dirname(file)).some((name) => name !== basename(file) || readFileSync(file, 'utf8') !== original);
}

export async function editProcedure(connection: Connection, flow_id: string, options: ProposeOptions): Promise<void> {
  const { call, vault_id } = await resolveVaultContext(connection, options);
  const procedureRef = { vault_id, flow_id, scope: options.scope };
  const base = await call('procedure.get', procedureRef);
  const [highest] = (await call('procedure.versions', { ...procedureRef, limit: 1 })).versions;
  const { format = 'markdown' } = options;
  const file = join(mkdtempSync(join(tmpdir(), 'heed-edit-')), `${flow_id}.${EXTENSIONS[format]}`);
  const proposalFields = { intent: options.intent ?? `Edit ${flow_id}`, base_state_id: base.state_id };
  const original =
    format === 'yaml'
      ? `# ${EDIT_HINT}\n${toYaml({ ...proposalFields, ...toAuthoringForm(base) })}`
      : renderMarkdown(base, {
          frontmatter: { ...proposalFields, ...buildFrontmatter(base.flow) },
          comment: EDIT_HINT,
          suggestProof,
        });
  createFile(file, original);

  for (;;) {
    try {
      openEditor(file);
      if (normalizeForComparison(readBundleText(file)) === normalizeForComparison(original))
        await printResult(options, { flow_id, status: 'unchanged' }, 'Nothing was changed.');
      else
        await printProposal(
          options,
          await proposeFile(call, vault_id, file, options, (bundle) =>
            incrementVersionIfUnchanged(base, bundle, highest?.version),
          ),
        );
      return rmSync(dirname(file), { recursive: true });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (!hasEdits(file, original)) {
        rmSync(dirname(file), { recursive: true });
        throw error;
      }
      printToStderr(`Your edit is kept in ${file}`);
      if (error.code !== 'flow_invalid' || !hasTerminal()) throw error;
      await (await importPrompts()).confirmCard(escapeControlCharacters(error.message), 'Edit it again?');
    }
  }
}
