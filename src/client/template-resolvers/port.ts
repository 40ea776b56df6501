import type { TemplateResolver } from './resolver.ts';
import { assertNoIssue } from './validation.ts';
import { resolveCheckoutRoot } from './worktree.ts';

export const portResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && template.package === 'port',
  async resolve(values, { template, workingDirectory }) {
    // With an unset shell variable, `--text "$TEXT"` would select a weaker condition.
    const emptyName = ['text', 'path'].find((name) => values[name] === '');
    assertNoIssue(emptyName && `${emptyName} is empty. Give it a value, or omit it`);
    const { worktree } = values;
    // The template of 0.1.0 has no `worktree`, and the daemon rejects a value of the wrong type.
    if (!('worktree' in template.params) || (worktree !== undefined && typeof worktree !== 'string')) return values;
    const root = resolveCheckoutRoot(worktree, workingDirectory) ?? worktree;
    return root === undefined ? values : { ...values, worktree: root };
  },
};
