/** Why the values of a bundled template are invalid together. `param` is the parameter to change. */
export interface ParamIssue {
  param: string;
  message: string;
}

export const createParamIssue = (param: string, message: string): ParamIssue => ({ param, message });
