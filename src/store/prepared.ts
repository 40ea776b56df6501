import { OperatorNode, PrimitiveValueListNode, ValueNode, type BinaryOperationNode, type Compilable } from 'kysely';
import type { Reader, Tx } from './store.ts';

/** Starts a statement of a transaction whose result is unused, so that the driver need not wait for it. */
export const UNUSED_RESULT_PREFIX = '/* unused result */ ';

export class QueryPlaceholder {
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }
}

const PLACEHOLDERS = new Proxy({}, { get: (_target, name: string) => new QueryPlaceholder(name) });

/**
 * Builds and compiles a query once, since compiling costs several times as much as executing. `build` may use `args`
 * only as bound values. An array argument is an `in` list, so an empty array returns no rows without a query.
 */
export function prepareQuery<Args extends Record<string, unknown>, Row, Db extends Reader | Tx = Reader>(
  build: (db: Db, args: Args) => Compilable<Row>,
): (db: Db, args: Args) => Promise<Row[]> {
  return (db, args) =>
    Object.values(args).some((value) => Array.isArray(value) && value.length === 0)
      ? Promise.resolve([])
      : db.executeCached(
          build,
          () => build(db, PLACEHOLDERS as Args),
          (parameters) => parameters.map((value) => (value instanceof QueryPlaceholder ? args[value.name] : value)),
        );
}

/** Returns the right operand of `in` or `not in`: a list of values or its placeholder. */
export function getInListOperand({ operator, rightOperand: list }: BinaryOperationNode): unknown {
  if (PrimitiveValueListNode.is(list)) return list.values;
  const isIn = OperatorNode.is(operator) && /^(not )?in$/.test(operator.operator);
  return isIn && ValueNode.is(list) ? list.value : undefined;
}
