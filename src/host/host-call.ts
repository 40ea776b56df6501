import * as z from 'zod';
import { parseOrThrow } from '../contract/fields.ts';
import { compileWhenHot } from '../contract/hot-schema.ts';
import type { Json } from '../core/json.ts';
import { CallError } from './call-error.ts';
import type { CheckScope } from './scope.ts';

/**
 * What a host call touches.
 * - `local`: only the check's own state. It also runs in a dry run and after cancellation.
 * - `sink`: output that is committed with the check. A dry run captures it, and a template test runs it.
 * - `external`: files, git or the network. A dry run captures it, and a template test supplies its reply.
 */
export type HostCallEffect = 'local' | 'sink' | 'external';

export interface HostCall {
  effect: HostCallEffect;
  /** Whether the call still runs after its check is cancelled. By default only `local` calls do. */
  runsAfterCancel: boolean;
  /** Whether the reply is asynchronous. Replay requires this to be independent of the arguments. */
  isDeferred: boolean;
  /**
   * Validates `args`, checks the grant, and returns the function that executes the call. A dry run may skip that
   * function.
   */
  prepare(scope: CheckScope, args: unknown[]): () => Json | Promise<Json>;
}

export type HostCalls = Record<string, HostCall>;

type Prepare<Shape extends z.ZodRawShape, Result> = (
  scope: CheckScope,
  args: z.output<z.ZodObject<Shape>>,
) => () => Result;

/** `shape` names the positional arguments, in order. */
function defineCall<Shape extends z.ZodRawShape>(
  effect: HostCallEffect,
  isDeferred: boolean,
  shape: Shape,
  prepare: Prepare<Shape, Json | Promise<Json>>,
) {
  const getSchema = compileWhenHot(z.object(shape));
  const names = Object.keys(shape);
  const createArgumentError = (message: string) => new CallError('invalid_arguments', message);
  return {
    effect,
    runsAfterCancel: effect === 'local',
    isDeferred,
    prepare(scope, args) {
      if (args.length > names.length)
        throw createArgumentError(`expected at most ${names.length} arguments (${names.join(', ')})`);
      const argsByName: Record<string, unknown> = {};
      names.forEach((name, index) => (argsByName[name] = args[index]));
      return prepare(
        scope,
        parseOrThrow(getSchema(), argsByName, ({ field, message }) => createArgumentError(`${field} ${message}`)),
      );
    },
  } satisfies HostCall;
}

export const defineInlineCall = <Shape extends z.ZodRawShape>(
  effect: HostCallEffect,
  shape: Shape,
  prepare: Prepare<Shape, Json>,
): HostCall => defineCall(effect, false, shape, prepare);

export const defineDeferredCall = <Shape extends z.ZodRawShape>(
  effect: HostCallEffect,
  shape: Shape,
  prepare: Prepare<Shape, Promise<Json>>,
): HostCall => defineCall(effect, true, shape, prepare);

/** Creates the schema of an optional trailing options argument. */
export const createOptionsSchema = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((options) => options ?? {}, z.strictObject(shape).partial());
