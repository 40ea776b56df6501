import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, relative, resolve } from 'node:path';
import type { Connection } from '../../../client/connection.ts';
import { resolveWorkspaceRoot } from '../../../client/project.ts';
import type { Scope } from '../../../contract/enums.ts';
import type { Request } from '../../../contract/operations/index.ts';
import type { Bundle } from '../../../contract/procedure.ts';
import { isRefusal, Refusal } from '../../../contract/refusal.ts';
import { isInside } from '../../../core/paths.ts';
import { escapeControlCharacters, escapeLine, formatCount, truncateText } from '../../../core/text.ts';
import { serializeBundleContent } from '../../../procedures/format/bundle.ts';
import { incrementVersionIfUnchanged } from '../../../procedures/format/diff.ts';
import { acceptSuggestions, inheritProofs, readDocument } from '../../../procedures/format/import/read-document.ts';
import { suggestProof } from '../../../procedures/format/import/suggest-proof.ts';
import { hasDefaultProof } from '../../../procedures/format/markdown/defaults.ts';
import { buildFrontmatter, renderMarkdown } from '../../../procedures/format/markdown/render.ts';
import { isMarkdownSource } from '../../../procedures/format/source-file.ts';
import { formatWarning } from '../../../procedures/format/warnings.ts';
import { EXIT_CODES, printResult, printToStderr } from '../../terminal/output.ts';
import { withProgress } from '../../terminal/progress.ts';
import { type VaultContext, printProposal, resolveVaultContext, type FlowOptions } from './context.ts';
import { listDocuments, SKILL_FILE } from './find-documents.ts';
import { readSourceText, withBundleText } from './source-files.ts';

export interface ImportOptions extends FlowOptions {
  intent?: string;
  id?: string;
  accept?: number[] | 'all';
  dryRun?: boolean;
}

type ImportResult = { file: string } & (
  | { status: 'proposed' | 'unchanged' | 'converted'; bundle: Bundle; warnings: string[]; proposal_id?: string }
  | { status: 'skipped' | 'refused'; error: Refusal }
);

const formatProcedure = (bundle: Bundle): string =>
  renderMarkdown(bundle, { frontmatter: buildFrontmatter(bundle.flow), suggestProof }).trimEnd();

/** A procedure is shared, so a file outside the checkout is named without its directory. */
function describeOrigin(root: string, file: string): string {
  const path = resolve(file);
  if (file === '-' || !isInside(path, root))
    return `Imported from ${file === '-' ? 'stdin' : `\`${basename(path)}\``}.`;
  const otherNames =
    basename(path) === SKILL_FILE ? readdirSync(dirname(path)).filter((name) => name !== SKILL_FILE) : [];
  const siblings = otherNames.length > 0 ? `, which also has ${truncateText(otherNames.join(', '), 500)}` : '';
  return `Imported from \`${relative(root, path)}\`. Its relative links start at that file's directory${siblings}.`;
}

function convertText(root: string, file: string, text: string, { id, scope, accept = [] }: ImportOptions) {
  const options = { path: file, absolutePath: resolve(file), origin: describeOrigin(root, file), flowId: id, scope };
  const { bundle, warnings } = readDocument(text, options, Date.now());
  return { bundle: acceptSuggestions(bundle, accept), warnings, origin: options.origin };
}

/** Finds the procedure that an earlier import of the document made. Without `--scope`, it may be in any scope. */
async function findEarlierImport(
  { call, vault_id }: VaultContext,
  { flow }: Bundle,
  origin: string,
  scope: Scope | undefined,
) {
  const current = await call('procedure.get', { vault_id, flow_id: flow.flow_id, scope }).catch((error: unknown) => {
    if (!isRefusal(error, 'not_found')) throw error;
  });
  const hasSameOrigin = current?.flow.notes?.startsWith(origin.replace(/\. Its .*/s, '.'));
  return current && (hasSameOrigin || current.flow.scope === flow.scope) ? current : undefined;
}

/** Importing a document again proposes the next version of its procedure. */
async function proposeDocument(
  context: VaultContext,
  file: string,
  document: ReturnType<typeof convertText>,
  options: ImportOptions,
): Promise<ImportResult> {
  const { call, vault_id } = context;
  const { warnings, origin } = document;
  const current = await findEarlierImport(context, document.bundle, origin, options.scope);
  let { bundle } = document;
  if (current) {
    const { flow_id, scope, version } = current.flow;
    bundle = inheritProofs({ ...bundle, flow: { ...bundle.flow, scope, version } }, current);
    if (serializeBundleContent(current) === serializeBundleContent(bundle))
      return { file, status: 'unchanged', bundle, warnings };
    const [highest] = (await call('procedure.versions', { vault_id, flow_id, scope, limit: 1 })).versions;
    bundle = incrementVersionIfUnchanged(current, bundle, highest?.version);
  }
  const request = {
    ...bundle,
    vault_id,
    intent: [options.intent ?? `It was imported from ${basename(file)}.`, ...warnings].join(' '),
  };
  const { proposal_id } = await call('procedure.import', request as Request<'procedure.import'>);
  return { file, status: 'proposed', bundle, warnings, proposal_id };
}

const listSuggestions = ({ steps }: Bundle) =>
  steps.flatMap((step) => {
    const proof = suggestProof(step, steps);
    return proof ? { ordinal: step.ordinal, proof } : [];
  });

function describeResult(result: ImportResult): string {
  if ('error' in result) {
    const { message } = result.error;
    return escapeControlCharacters(message.includes(result.file) ? message : `${result.file}: ${message}`);
  }
  const { file, status, bundle, warnings, proposal_id } = result;
  const { flow, steps } = bundle;
  const unprovenCount = steps.filter(hasDefaultProof).length;
  const suggestions = listSuggestions(bundle);
  return [
    `${file}: ${flow.flow_id} ${flow.version}, ${flow.scope} scope, ${formatCount(steps.length, 'step')}${unprovenCount > 0 ? `, ${unprovenCount} with no proof` : ''}.`,
    ...warnings.map((warning) => `  ${formatWarning(warning)}`),
    ...suggestions.map(({ ordinal, proof }) => `  Suggested proof for step ${ordinal}: ${proof}`),
    ...(suggestions.length > 0
      ? [`  Suggestions are inactive. To use them, import with --accept all, or --accept ${suggestions[0]?.ordinal}.`]
      : []),
    ...(proposal_id ? [`  A person decides with: heed approve ${proposal_id}`] : []),
    ...(status === 'unchanged' ? ['  The vault already has this content.'] : []),
  ]
    .map(escapeLine)
    .join('\n');
}

function toResultData(result: ImportResult, { dryRun }: ImportOptions) {
  if ('error' in result) return { file: result.file, status: result.status, ...result.error.toJSON() };
  const { bundle, ...fields } = result;
  return {
    ...fields,
    flow_id: bundle.flow.flow_id,
    suggestions: listSuggestions(bundle),
    ...(dryRun && { bundle }),
  };
}

async function importDocuments(
  connection: Connection,
  texts: Map<string, () => Promise<string>>,
  options: ImportOptions,
): Promise<ImportResult[]> {
  const root = resolveWorkspaceRoot(connection, process.cwd());
  const context = options.dryRun ? undefined : await resolveVaultContext(connection, options);
  const filesById = new Map<string, string>();
  const results: ImportResult[] = [];
  for (const [file, readText] of texts) {
    try {
      const document = convertText(root, file, await readText(), options);
      const { bundle, warnings } = document;
      const firstFile = filesById.getOrInsert(bundle.flow.flow_id, file);
      if (firstFile !== file)
        throw new Refusal(
          'state_conflict',
          `${file} would be ${bundle.flow.flow_id}, as ${firstFile} is. Import it alone, with --id.`,
        );
      results.push(
        context
          ? await proposeDocument(context, file, document, options)
          : { file, status: 'converted', bundle, warnings },
      );
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      results.push({ file, status: error.detail?.['reason'] ? 'skipped' : 'refused', error });
    }
  }
  return results;
}

async function importBundle(connection: Connection, file: string, text: string, options: ImportOptions): Promise<void> {
  if (options.id ?? options.scope ?? options.accept)
    throw new Refusal(
      'invalid_params',
      '--id, --scope and --accept apply to Markdown, and a bundle is imported as it is.',
    );
  const sendBundle = async (bundle: Bundle): Promise<void> => {
    if (options.dryRun) return printResult(options, { bundle }, formatProcedure(bundle));
    const { call, vault_id } = await resolveVaultContext(connection, options);
    const request = { ...bundle, vault_id, intent: options.intent } as Request<'procedure.import'>;
    return printProposal(options, await withProgress('Importing', () => call('procedure.import', request)));
  };
  await withBundleText(text, file, sendBundle, options);
}

export async function importPath(connection: Connection, path: string, options: ImportOptions): Promise<void> {
  const isDirectory = path !== '-' && statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const text = isDirectory ? undefined : await readSourceText(path);
  if (text !== undefined && !isMarkdownSource(text, path)) return importBundle(connection, path, text, options);
  const files = isDirectory ? listDocuments(path) : [path];
  if (files.length === 0) throw new Refusal('not_found', `${path} has no Markdown file.`);
  if (files.length > 1 && (options.id !== undefined || Array.isArray(options.accept)))
    throw new Refusal(
      'invalid_params',
      `${path} has ${files.length} documents, and --id and --accept with numbers apply to one.`,
    );

  const texts = new Map(files.map((file) => [file, async () => text ?? readSourceText(file)]));
  const results = await importDocuments(connection, texts, options);
  const [firstResult] = results;
  if (results.length === 1 && firstResult && 'error' in firstResult) throw firstResult.error;
  const bundles = results.flatMap((result) => ('bundle' in result ? result.bundle : []));
  const summary = results.map(describeResult).join('\n');
  // A dry run's stdout is only the procedure, so that it can be saved, edited and proposed.
  if (options.dryRun && !options.json) printToStderr(summary);
  const data = { files: results.map((result) => toResultData(result, options)) };
  await printResult(options, data, options.dryRun ? bundles.map(formatProcedure).join('\n\n') : summary);
  if (bundles.length === 0 || results.some(({ status }) => status === 'refused')) process.exitCode = EXIT_CODES.failed;
}
