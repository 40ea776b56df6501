import type { ParamDeclaration } from '../../contract/params.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Json } from '../../core/json.ts';

/** The detail has the declaration, so that a client can show the bound. */
export const createParamError = (name: string, param: ParamDeclaration | undefined, message: string): Refusal =>
  new Refusal('param_out_of_bounds', message, { param: name, bound: param as Json });
