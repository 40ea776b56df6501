import { createParamIssue, type ParamIssue } from './param-issue.ts';

/** The condition of the bundled `url` template. Its script and the Hub both validate it. */
export interface UrlCondition {
  until: 'changed' | 'up' | 'contains' | 'lacks';
  text: string;
}

export function findUrlParamIssue({ until, text }: UrlCondition): ParamIssue | undefined {
  if (until === 'contains' || until === 'lacks')
    return text ? undefined : createParamIssue('text', `until=${until} requires text`);
  return text ? createParamIssue('text', `until=${until} does not accept text; use until=contains`) : undefined;
}
