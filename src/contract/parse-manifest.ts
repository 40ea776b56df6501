import { parse, type ValueNode } from '@humanwhocodes/momoa';
import { getErrorMessage } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { formatFieldPath, parseOrThrow, type ValidationIssue } from './fields.ts';
import { createManifestError } from './manifest-error.ts';
import { manifestSchema, type Manifest } from './manifest.ts';
import { validatePlaceholders, findPlaceholders, parsePlaceholderName } from './placeholders.ts';
import type { Refusal } from './refusal.ts';

const MAX_MANIFEST_BYTES = 64 * 1024;
const MAX_DEPTH = 16;

/** Fields that the upstream contract defines for services that Heed does not have. */
const UNSUPPORTED_FIELDS = new Set(['llm', 'facts', 'audience', 'claims', 'placement', 'decisions']);

const createInvalidError = (field: string, message: string): Refusal =>
  createManifestError('manifest_invalid', field, message);

/** Parses a manifest, and applies every validation rule that needs no file system access. */
export function parseManifest(text: string, createTemplateFieldError?: (field: string) => Refusal): Manifest {
  const document = parseStrictJson(text);
  const templateField = ['params', 'template'].find((field) => isRecord(document) && field in document);
  if (templateField && createTemplateFieldError) throw createTemplateFieldError(templateField);
  const placeholders = findPlaceholders(document);
  const manifest = parseOrThrow(manifestSchema, document, convertIssueToRefusal);
  if (manifest.params && !manifest.template) {
    throw createManifestError('template_bound_invalid', 'template', 'is required when there are params');
  }
  if (manifest.template && !manifest.params)
    throw createInvalidError('template', 'needs params; add "params": {} for none');
  validatePlaceholders(manifest, placeholders);
  validateTrigger(manifest);
  return manifest;
}

function parseStrictJson(text: string): unknown {
  if (Buffer.byteLength(text) > MAX_MANIFEST_BYTES) throw createInvalidError('', 'is larger than 64 KiB');
  let body: ValueNode;
  let document: unknown;
  try {
    body = parse(text).body;
    document = JSON.parse(text);
  } catch (error) {
    throw createInvalidError(
      '',
      `is not JSON: ${error instanceof RangeError ? `it exceeds the maximum nesting depth of ${MAX_DEPTH}` : getErrorMessage(error)}`,
    );
  }
  validateKeys(body, []);
  return document;
}

/** Rejects duplicate keys: `JSON.parse` keeps the last, so a card could show one grant while another applies. */
function validateKeys(node: ValueNode, path: PropertyKey[]): void {
  if (path.length > MAX_DEPTH)
    throw createInvalidError(formatFieldPath(path), `exceeds the maximum nesting depth of ${MAX_DEPTH}`);
  if (node.type === 'Array') node.elements.forEach((element, index) => validateKeys(element.value, [...path, index]));
  if (node.type !== 'Object') return;
  const seenKeys = new Set<string>();
  for (const { name, value } of node.members) {
    const key = name.type === 'String' ? name.value : name.name;
    if (key === '__proto__') throw createInvalidError(formatFieldPath([...path, key]), 'is a reserved name');
    if (seenKeys.has(key))
      throw createInvalidError(formatFieldPath([...path, key]), `is given twice (line ${name.loc.start.line})`);
    seenKeys.add(key);
    validateKeys(value, [...path, key]);
  }
}

function convertIssueToRefusal({ field, message, isUnknownField }: ValidationIssue): Refusal {
  if (isUnknownField)
    return createInvalidError(field, UNSUPPORTED_FIELDS.has(field) ? 'is not supported by Heed' : message);
  return /^(params|template)\b/.test(field)
    ? createManifestError('template_bound_invalid', field, message)
    : createInvalidError(field, message);
}

function validateTrigger({ trigger: { schedule, events }, params }: Manifest): void {
  if (Boolean(schedule) === Boolean(events)) throw createInvalidError('trigger', 'must have either schedule or events');
  if (!schedule) return;
  if ([schedule.interval, schedule.cron, schedule.at].filter(Boolean).length !== 1) {
    throw createInvalidError('trigger.schedule', 'must have exactly one of interval, cron and at');
  }
  if (schedule.at) {
    const code = params ? 'template_placeholder_invalid' : 'manifest_invalid';
    if (params && !parsePlaceholderName(schedule.at)) {
      throw createManifestError(code, 'trigger.schedule.at', 'must be a timestamp parameter in a template');
    }
    const inapplicableField = (['tz', 'each_cap', 'missed'] as const).find(
      (key) => schedule[key] && schedule[key] !== 'once',
    );
    if (inapplicableField)
      throw createManifestError(
        code,
        `trigger.schedule.${inapplicableField}`,
        'does not apply to a one-shot, which fires once',
      );
  }
  if (schedule.tz && !schedule.cron) throw createInvalidError('trigger.schedule.tz', 'applies only to cron');
  if (schedule.each_cap && schedule.missed !== 'each')
    throw createInvalidError('trigger.schedule.each_cap', 'needs missed: "each"');
}
