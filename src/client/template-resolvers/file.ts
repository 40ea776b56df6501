import { findFileParamIssue, inferCondition, listRegexes, type FileParams } from '../../core/file-watch-params.ts';
import type { TemplateResolver } from './resolver.ts';
import { applyDefaults, readDurationMs, assertNoIssue, validateRegex } from './validation.ts';

/** Refuses the parameters for which the script would fail the watch in its first check. */
export const fileResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && template.package === 'file',
  async resolve(values, { template }) {
    const suppliedParams = applyDefaults(template, values) as FileParams | undefined;
    if (!suppliedParams) return values;
    const params = inferCondition(suppliedParams);
    // With an unset shell variable, `--text "$TEXT"` would select `exists`, which any file meets.
    const emptyName = ['text', 'quiet_for'].find((name) => values[name] === '');
    if (emptyName && params.until === 'exists' && !values['until'])
      assertNoIssue(`${emptyName} is empty. Give it a value, or omit it to wait until the path exists`);
    assertNoIssue(findFileParamIssue(params)?.message);
    for (const regex of listRegexes(params)) await validateRegex(regex);
    return values;
  },
  getMinLifetimeMs: async ({ quiet_for }) => readDurationMs(quiet_for),
};
