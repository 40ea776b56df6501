// GitHub's OpenAPI description, from @octokit/openapi. It is parsed on first use, and only the routes in use are compiled.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { GITHUB_OPENAPI_PATH } from './programs.ts';

const require = createRequire(import.meta.url);

/** Values for the required fields that a test does not set, by `format` or `type`. */
const PLACEHOLDERS = {
  uri: 'https://github.com/placeholder',
  'uri-template': 'https://github.com/placeholder',
  'date-time': '2020-01-01T00:00:00Z',
  string: 'placeholder',
  integer: 1,
  number: 1,
  boolean: false,
};

let description;
let routes;
let ajv;
const validators = new Map();

export const loadDescription = () => (description ??= JSON.parse(readFileSync(GITHUB_OPENAPI_PATH, 'utf8')));

/** Follows `$ref`, and merges the members of `allOf` so that their properties can be closed together. */
function resolveNode(node) {
  if (node.$ref) {
    const [, , section, name] = node.$ref.split('/');
    return resolveNode(loadDescription().components[section][name]);
  }
  if (!node.allOf) return node;
  const members = node.allOf.map(resolveNode);
  return {
    type: 'object',
    nullable: node.nullable,
    properties: Object.assign({}, ...members.map(({ properties }) => properties)),
    required: members.flatMap(({ required = [] }) => required),
  };
}

/** Returns the GET operation for `path`, which is relative to a repository, or undefined. */
export function findOperation(path) {
  const prefix = '/repos/{owner}/{repo}';
  routes ??= Object.entries(loadDescription().paths)
    .filter(([template, { get }]) => get && template.startsWith(prefix))
    .map(([template, { get }]) => ({
      pattern: new RegExp(`^${template.slice(prefix.length).replace(/\{[\w-]+\}/g, '[^/]+')}$`),
      operation: get,
    }));
  return routes.find(({ pattern }) => pattern.test(path))?.operation;
}

export const listQueryParameters = (operation) =>
  operation.parameters.map(resolveNode).flatMap((parameter) => (parameter.in === 'query' ? parameter.name : []));

/** Returns undefined for a status without a body. The description omits the errors that every operation can return. */
export function findResponseSchema(operation, status) {
  const response = operation?.responses[status];
  if (response) return resolveNode(response).content?.['application/json']?.schema;
  return status >= 300 ? { $ref: '#/components/schemas/basic-error' } : undefined;
}

function selectAlternative(alternatives, value) {
  const hasProperties = ({ properties = {} }) =>
    Object.entries(value ?? {}).every(
      ([name, field]) => name in properties && (properties[name].enum?.includes(field) ?? true),
    );
  return alternatives.map(resolveNode).find(hasProperties);
}

/** Adds a placeholder for each required field that `value` lacks, and changes no field that it has. */
export function addRequiredFields(node, value) {
  const schema = resolveNode(node);
  if (value === undefined && schema.nullable) return null;
  if (value !== undefined && (value === null || typeof value !== 'object')) return value;
  const alternatives = schema.oneOf ?? schema.anyOf;
  if (alternatives) return addRequiredFields(selectAlternative(alternatives, value) ?? alternatives[0], value);
  if (schema.type === 'array')
    return Array.isArray(value) ? value.map((item) => addRequiredFields(schema.items, item)) : (value ?? []);
  if (schema.type !== 'object')
    return value ?? schema.enum?.[0] ?? PLACEHOLDERS[schema.format] ?? PLACEHOLDERS[schema.type];
  if (Array.isArray(value)) return value;
  const completed = { ...value };
  for (const [name, property] of Object.entries(schema.properties ?? {}))
    if (completed[name] !== undefined || schema.required?.includes(name))
      completed[name] = addRequiredFields(property, completed[name]);
  return completed;
}

/** Converts an OpenAPI 3.0 schema to a JSON Schema that also rejects undocumented properties. */
function toJsonSchema(node) {
  if (node.$ref) {
    const key = node.$ref.split('/').at(-1);
    if (!ajv.schemas[key]) ajv.addSchema(toJsonSchema(resolveNode(node)), key);
    return { $ref: key };
  }
  const { nullable, properties, items, oneOf, anyOf, additionalProperties, ...keywords } = resolveNode(node);
  const schema = {
    ...keywords,
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, value]) => [name, toJsonSchema(value)])),
      additionalProperties: Boolean(additionalProperties),
    }),
    ...(items && { items: toJsonSchema(items) }),
    ...(oneOf && { oneOf: oneOf.map(toJsonSchema) }),
    ...(anyOf && { anyOf: anyOf.map(toJsonSchema) }),
  };
  return nullable ? { if: { type: 'null' }, else: schema } : schema;
}

function createAjv() {
  const Ajv = require('ajv');
  // Strict mode concerns the schemas' own keywords, and the description has OpenAPI's, such as `example`.
  const options = { strict: false, validateSchema: false, inlineRefs: false, code: { optimize: false } };
  return require('ajv-formats')(new Ajv(options));
}

/** Returns the first violation of `schema` by `value`, or undefined. */
export function findSchemaViolation(schema, value) {
  ajv ??= createAjv();
  const validate = validators.getOrInsertComputed(JSON.stringify(schema), () => ajv.compile(toJsonSchema(schema)));
  if (validate(value)) return undefined;
  const [{ instancePath, message, params }] = validate.errors;
  return `body${instancePath} ${message} ${JSON.stringify(params)}`;
}
