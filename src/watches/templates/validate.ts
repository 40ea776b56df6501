import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { hasWatchIdSuffix } from '../../contract/hashes.ts';
import { HOST_NAME_HINT, isHostName } from '../../contract/host-name.ts';
import { createManifestError } from '../../contract/manifest-error.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { SELF_PLACEHOLDER } from '../../contract/placeholder-schema.ts';
import type { ParamDeclaration } from '../../contract/params.ts';
import { parseManifest } from '../../contract/parse-manifest.ts';
import { findPlaceholders, parsePlaceholderName } from '../../contract/placeholders.ts';
import { Refusal } from '../../contract/refusal.ts';
import { validateScriptSyntax } from '../../contract/script.ts';
import { expandHome } from '../../core/paths.ts';
import { bindParam, type ValidationContext } from '../instances/param-values.ts';

const MAX_PACKAGE_ID_BYTES = 46;

export interface TemplateSource {
  script: string;
  manifest: string;
}

/** Validates `source` for registration, and returns its parsed manifest. */
export function validateTemplateSource(source: TemplateSource, context: ValidationContext): Manifest {
  const manifest = parseManifest(source.manifest);
  if (manifest.id.length > MAX_PACKAGE_ID_BYTES) {
    throw createManifestError('manifest_invalid', 'id', `must be at most ${MAX_PACKAGE_ID_BYTES} bytes in a package`);
  }
  if (hasWatchIdSuffix(manifest.id))
    throw createManifestError('manifest_invalid', 'id', "must not end in _ and 16 hex digits, as a watch's id does");
  for (const [field, agent] of listNamedAgents(manifest)) {
    if (agent !== SELF_PLACEHOLDER)
      throw createManifestError('manifest_invalid', field, `must be "${SELF_PLACEHOLDER}" in a package`);
  }
  const placeholderParamNames = new Set(findPlaceholders(manifest).map((placeholder) => placeholder.param));
  for (const [name, param] of Object.entries(manifest.params ?? {})) {
    validateParamBounds(name, param, placeholderParamNames.has(name), context);
    validateParamDefault(name, param, context);
  }
  validateGrantsAndScript(manifest, source.script);
  return manifest;
}

/** Validates the `source` of a standalone job. Returns its manifest and the agents that the manifest names. */
export function validateJobSource(source: TemplateSource): {
  manifest: Manifest;
  agents: [field: string, agent: string][];
} {
  const manifest = parseManifest(source.manifest, (field) => {
    const message = `A job takes no ${field}. Register it as a template with \`heed template register\`.`;
    return new Refusal('params_require_package', message, { field });
  });
  if (hasWatchIdSuffix(manifest.id)) {
    throw new Refusal(
      'flow_id_reserved',
      `An id that ends in _ and 16 hex digits is reserved for watches. Rename ${manifest.id}.`,
    );
  }
  validateGrantsAndScript(manifest, source.script);
  return { manifest, agents: listNamedAgents(manifest) };
}

function validateGrantsAndScript(manifest: Manifest, script: string): void {
  validateStaticRoots(manifest);
  validateScriptSyntax(script);
}

function listNamedAgents({ sinks = [], status = [] }: Manifest): [field: string, agent: string][] {
  return [
    ...sinks.flatMap((sink, index): [string, string][] => (sink.kind ? [] : [[`sinks[${index}].agent`, sink.agent]])),
    ...status.map((agent, index): [string, string] => [`status[${index}]`, agent]),
  ];
}

function findRootError(root: string): string | undefined {
  const path = expandHome(root);
  if (!isAbsolute(path)) return `must be an absolute path, not ${root}`;
  return existsSync(path) ? undefined : `names ${root}, which does not exist`;
}

function validateStaticRoots({ fs, git }: Manifest): void {
  for (const [field, roots = []] of Object.entries({
    'fs.read': fs?.read,
    'fs.write': fs?.write,
    'git.read': git?.read,
  })) {
    roots.forEach((root, index) => {
      const errorMessage = parsePlaceholderName(root) ? undefined : findRootError(root);
      if (errorMessage) throw createManifestError('manifest_invalid', `${field}[${index}]`, errorMessage);
    });
  }
}

function validateParamBounds(
  name: string,
  param: ParamDeclaration,
  isUsedAsPlaceholder: boolean,
  { bundled }: ValidationContext,
): void {
  const code = isUsedAsPlaceholder ? 'template_placeholder_invalid' : 'template_bound_invalid';
  if (param.type === 'url') {
    const index = param.hosts.findIndex((host) => !isHostName(host));
    if (index >= 0) throw createManifestError(code, `params.${name}.hosts[${index}]`, `must be ${HOST_NAME_HINT}`);
  }
  if (!('under' in param)) return;
  if (param.under.length === 0 && !bundled)
    throw createManifestError('template_bound_invalid', `params.${name}.under`, 'must list at least one root');
  for (const [index, root] of param.under.entries()) {
    const errorMessage = findRootError(root);
    if (errorMessage) throw createManifestError(code, `params.${name}.under[${index}]`, errorMessage);
  }
}

function validateParamDefault(name: string, param: ParamDeclaration, context: ValidationContext): void {
  try {
    if (param.default !== undefined) bindParam(name, param, param.default, context);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw createManifestError(
      'template_bound_invalid',
      `params.${name}.default`,
      "is outside the parameter's own bounds",
    );
  }
}
