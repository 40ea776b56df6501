import { hasMoreValuesThan, MAX_REQUEST_VALUES } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import { isPerson, type Role } from '../caller.ts';
import { parseOrThrow } from '../fields.ts';
import { compileWhenHot } from '../hot-schema.ts';
import { Refusal } from '../refusal.ts';
import { assertNoSecrets } from '../secret-issues.ts';
import type { Operation } from './declare.ts';
import { operations, type Call, type CallContext, type Handlers, type OperationName, type Reply } from './index.ts';
import { sanitizeInput } from './sanitize-input.ts';

export function parseOperationName(name: string): OperationName {
  if (Object.hasOwn(operations, name)) return name as OperationName;
  throw new Refusal('not_found', `There is no operation ${truncateText(name, 80)}. /api/v1/openapi.json lists them.`);
}

const mayCall = (name: OperationName, role: Role): boolean => operations[name].callers.includes(role);

export const listCallableOperations = (role: Role): OperationName[] =>
  (Object.keys(operations) as OperationName[]).filter((name) => mayCall(name, role));

/** Throws unless the operation's `callers` include `role`. */
export function authorizeRole(name: OperationName, role: Role): void {
  if (mayCall(name, role)) return;
  const { callers }: Operation = operations[name];
  if (role === 'guest')
    throw new Refusal('unauthenticated', `${name} needs a token, sent as "Authorization: Bearer TOKEN".`);
  const hint =
    callers.some(isPerson) && role === 'agent' ? ' A person must do this, with their passphrase or token.' : '';
  throw new Refusal('not_permitted', `${name} is for ${callers.join(', ')}, and this caller is ${role}.${hint}`);
}

const inputSchemaGetters = new Map<OperationName, () => Operation['input']>();

/** The single entry point to an operation, for every transport. */
export async function invokeOperation<N extends OperationName>(
  handlers: Handlers,
  name: N,
  request: unknown,
  context: CallContext,
): Promise<Reply<N>> {
  authorizeRole(name, context.caller.role);
  if (hasMoreValuesThan(request, MAX_REQUEST_VALUES))
    throw new Refusal('too_large', 'A request may contain at most 250,000 values. Split it into several requests.');
  const { input }: Operation = operations[name];
  const getInputSchema = inputSchemaGetters.getOrInsertComputed(name, () => compileWhenHot(input));
  const parsed = parseOrThrow(getInputSchema(), request, ({ field, message }) => {
    return new Refusal('invalid_params', `In ${name}, ${truncateText(field, 200) || 'the request'} ${message}.`, {
      field,
      issue: message,
    });
  });
  const { session } = context.caller;
  if (session !== undefined) assertNoSecrets({ session });
  return await handlers[name](sanitizeInput(name, parsed as object) as never, context);
}

/** Calls operations in this process. */
export function createLocalCall(handlers: Handlers, caller: CallContext['caller']): Call {
  return (name, request, signal) =>
    invokeOperation(handlers, name, request, { caller, signal: () => signal ?? new AbortController().signal });
}
