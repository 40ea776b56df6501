import type { ParamDeclaration } from './params.ts';

/** Joins the items of a `list` parameter. An item cannot contain it, because it is a control character. */
export const LIST_SEPARATOR = '\n';

export const isListParam = (param: ParamDeclaration | undefined): boolean =>
  param?.type === 'string' && param.list === true;
