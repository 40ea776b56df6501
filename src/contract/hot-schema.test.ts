import { expect, it } from 'vitest';
import { listValidationIssues, safeParseBounded } from './fields.ts';
import { compileWhenHot } from './hot-schema.ts';
import { operations } from './operations/index.ts';

const event = { module: 'ci', name: 'done', version: 1, event_key: 'a' };

it.for([
  ['defaults', { events: [event] }],
  ['headers and a body', { events: [{ ...event, headers: { branch: 'main' }, body: { list: [1] } }] }],
  ['an unknown field', { events: [{ ...event, header: {} }] }],
  ['a NUL', { events: [{ ...event, event_key: '\0' }] }],
  ['an oversized header', { events: [{ ...event, headers: { branch: 'a'.repeat(1025) } }] }],
  ['a __proto__ header', { events: [{ ...event, headers: JSON.parse('{"__proto__":"a"}') }] }],
  ['no events', {}],
])('parses a request with %s identically before and after compiling', ([, request]) => {
  const { input } = operations['event.publish'];
  const getSchema = compileWhenHot(input);
  const schemas = Array.from({ length: 1000 }, getSchema);
  const parseRequest = (schema) => {
    const { data, error } = safeParseBounded(schema, request);
    return error ? listValidationIssues(error, request) : data;
  };
  expect(schemas[0]).toBe(input);
  expect(schemas.at(-1)).not.toBe(input);
  expect(parseRequest(schemas.at(-1))).toStrictEqual(parseRequest(input));
});
