import { createParamIssue, type ParamIssue } from './param-issue.ts';

/** The parameters of the bundled `git` template. Its script and the client both validate them. */
export interface GitParams {
  repo: string;
  ref: string;
  until: 'moves' | 'exists' | 'commit_matches' | 'new_tag';
  /** For `commit_matches`, a substring or regex to find in the subject. For `new_tag`, a glob of tag names. */
  text: string;
  /** Whether `text` is a regex, for `commit_matches`. */
  regex: 'no' | 'yes';
  repeat: 'no' | 'yes';
  /** For a step's proof, the Unix time in milliseconds before which an existing commit does not count. */
  since: number;
}

/** Returns why the parameters are invalid. Does not compile a regular expression in `text`. */
export function findGitParamIssue({ until, text, regex }: GitParams): ParamIssue | undefined {
  if (until === 'commit_matches')
    return text ? undefined : createParamIssue('text', 'until=commit_matches requires text');
  if (regex === 'yes')
    return createParamIssue('regex', `until=${until} does not accept regex; use until=commit_matches`);
  if (until === 'new_tag')
    return text.startsWith('-')
      ? createParamIssue('text', `text=${text} is not a valid tag pattern: it starts with -`)
      : undefined;
  return text ? createParamIssue('text', `until=${until} does not accept text; use until=commit_matches`) : undefined;
}
