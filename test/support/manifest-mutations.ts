// Derives single-field changes of a manifest from the manifest's schema.
import * as z from 'zod';
import { manifestSchema } from '../../src/contract/manifest.ts';
import { parseManifest } from '../../src/contract/parse-manifest.ts';
import { parsePlaceholderName } from '../../src/contract/placeholders.ts';

const ROOT_SCHEMA = z.toJSONSchema(manifestSchema, { io: 'input', unrepresentable: 'any' });

/** One or two strings for each format that a manifest uses. Validation discards those that a field rejects. */
const SAMPLE_STRINGS = [
  'other',
  'other.example',
  '/other',
  '2m',
  '20h',
  '5 4 * * *',
  'Asia/Tokyo',
  '2031-01-01T00:00:00Z',
];

const listVariants = (schema) => (schema.oneOf ?? schema.anyOf)?.flatMap(listVariants) ?? [schema];

/** Maps each field, such as `net.fetch.*.methods`, to its schemas. `*` is an array index or a record key. */
function collectFields(schema, field, fields) {
  for (const variant of listVariants(schema)) {
    fields.getOrInsert(field, []).push(variant);
    const elementSchema = variant.items ?? variant.additionalProperties;
    for (const [key, child] of Object.entries({ ...variant.properties, ...(elementSchema && { '*': elementSchema }) }))
      collectFields(child, field ? `${field}.${key}` : key, fields);
  }
  return fields;
}

const SCHEMAS_BY_FIELD = collectFields(ROOT_SCHEMA, '', new Map());

export const MANIFEST_FIELDS = [...SCHEMAS_BY_FIELD.keys()].filter(Boolean);

/** Undefined stands for deleting the value. */
function listReplacements(field, value) {
  if (typeof value === 'object' || parsePlaceholderName(String(value))) return [undefined];
  if (typeof value === 'boolean') return [undefined, !value];
  if (typeof value === 'number') return [undefined, value - 1, value + 1];
  const enumValues = SCHEMAS_BY_FIELD.get(field).flatMap((schema) => schema.enum ?? schema.const ?? []);
  return [undefined, ...(enumValues.length > 0 ? enumValues : SAMPLE_STRINGS).filter((other) => other !== value)];
}

function replaceValue(parent, [key, ...remainingKeys], replacement) {
  const child = remainingKeys.length > 0 ? replaceValue(parent[key], remainingKeys, replacement) : replacement;
  if (!Array.isArray(parent)) return { ...parent, [key]: child };
  return child === undefined ? parent.toSpliced(Number(key), 1) : parent.with(Number(key), child);
}

function* walkValues(parent, parentField, parentKeys) {
  for (const [key, value] of Object.entries(parent)) {
    const prefix = parentField ? `${parentField}.` : '';
    const field = SCHEMAS_BY_FIELD.has(prefix + key) ? prefix + key : `${prefix}*`;
    const keys = [...parentKeys, key];
    yield { field, keys, value };
    if (typeof value === 'object') yield* walkValues(value, field, keys);
  }
}

function tryParseManifest(document) {
  try {
    return parseManifest(JSON.stringify(document));
  } catch {
    return undefined;
  }
}

/** Lists the valid manifests that differ from `document` in one value. */
export function listMutations(document) {
  const original = parseManifest(JSON.stringify(document));
  return [...walkValues(original, '', [])].flatMap(({ field, keys, value }) =>
    listReplacements(field, value).flatMap((replacement) => {
      const mutated = tryParseManifest(replaceValue(original, keys, replacement));
      const label = `${original.id}: ${keys.join('.')} from ${JSON.stringify(value)} to ${JSON.stringify(replacement)}`;
      return mutated ? { label, field, value, replacement, original, mutated } : [];
    }),
  );
}
