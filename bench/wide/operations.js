// Times every operation over HTTP. An entry's label starts with the operation name. Its function performs untimed
// setup, and returns the client, the input and, optionally, a response field that must not be empty.
import assert from 'node:assert/strict';
import { buildAdminCalls } from './admin-calls.js';
import { buildProcedureCalls } from './procedure-calls.js';
import { assertCoverage, parseCallName, timeCalls } from './timing.js';
import { buildWatchCalls } from './watch-calls.js';

const EXCLUDED_OPERATIONS = {
  'command.hold': 'the request stays open until the command exits',
};

const isNonEmpty = (value) => (Array.isArray(value) ? value.length > 0 : Boolean(value));

/** `paths` is that of the OpenAPI document, which the daemon derives from the table of operations. */
export function timeOperations(store, paths) {
  const calls = { ...buildWatchCalls(store), ...buildProcedureCalls(store), ...buildAdminCalls(store) };
  const names = Object.keys(paths).flatMap((path) => /\/ops\/([\w.]+)$/.exec(path)?.[1] ?? []);
  assertCoverage(names, Object.keys(calls).map(parseCallName), EXCLUDED_OPERATIONS);
  return timeCalls('', calls, async (label, [caller, input, field]) => {
    const reply = await caller(parseCallName(label), input);
    if (field) assert(isNonEmpty(reply[field]), `the response field ${field} is empty`);
  });
}
