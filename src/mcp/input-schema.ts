import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { isRecord } from '../core/json.ts';
import { isSafeNumber, parseLosslessJson } from '../core/lossless-json.ts';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Returns `text` itself if it is not JSON, so that validation reports the declared type. */
function parseJsonText(text: string): unknown {
  try {
    return parseLosslessJson(text);
  } catch {
    return text;
  }
}

function convertValue(value: unknown, schema: unknown): unknown {
  if (!isRecord(schema)) return value;
  const { type, items, properties } = schema as JsonSchema;
  if (type === undefined) return value;
  if (type === 'string') return isSafeNumber(value) ? String(value) : value;
  const parsedValue = typeof value === 'string' ? parseJsonText(value) : value;
  if (Array.isArray(parsedValue)) return parsedValue.map((element) => convertValue(element, items));
  if (!isRecord(parsedValue)) return parsedValue;
  return Object.fromEntries(
    Object.entries(parsedValue).map(([name, property]) => [name, convertValue(property, properties?.[name])]),
  );
}

/** Omits the keywords that cost a model tokens and tell it nothing. Validation still applies the lengths. */
function toAdvertisedSchema(schema: z.ZodObject): Record<string, unknown> {
  const { $schema: _dialect, ...advertisedSchema } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      delete jsonSchema.minLength;
      delete jsonSchema.maxLength;
    },
  });
  return advertisedSchema;
}

/** Wraps `schema` to convert each argument to its declared type first, because some clients send only strings. */
export function createInputSchema(schema: z.ZodObject): StandardSchemaWithJSON<unknown, Record<string, unknown>> {
  const getJsonSchema = () => toAdvertisedSchema(schema);
  return {
    '~standard': {
      version: 1,
      vendor: 'heed',
      validate: (input) => schema['~standard'].validate(convertValue(input, getJsonSchema())),
      jsonSchema: { input: getJsonSchema, output: getJsonSchema },
    },
  };
}
