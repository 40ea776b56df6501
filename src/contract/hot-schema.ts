import * as z from 'zod';

/** Compiling a schema costs about as much as this many parses. */
const PARSES_BEFORE_COMPILING = 1000;

/** Returns a function to call for each parse. It returns `schema`, compiled once the schema has proved to be hot. */
export function compileWhenHot<Schema extends z.ZodType>(schema: Schema): () => Schema {
  let currentSchema = schema;
  let parseCount = 0;
  return () => {
    if (++parseCount === PARSES_BEFORE_COMPILING) currentSchema = z.compile(schema);
    return currentSchema;
  };
}
