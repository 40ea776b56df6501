import { findGitParamIssue, type GitParams } from '../../core/git-watch-params.ts';
import type { TemplateResolver } from './resolver.ts';
import { applyDefaults, assertNoIssue, validateRegex } from './validation.ts';

/** Refuses the parameters for which the script would fail the watch in its first check. */
export const gitResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && template.package === 'git',
  async resolve(values, { template }) {
    const params = applyDefaults(template, values) as GitParams | undefined;
    assertNoIssue(params && findGitParamIssue(params)?.message);
    if (params?.regex === 'yes') await validateRegex(params.text);
    return values;
  },
};
