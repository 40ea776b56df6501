import { buildCommandWatchParams, COMMAND_TEMPLATE, NEWEST_RUN } from '../../contract/command-watch.ts';
import type { TemplateResolver } from './resolver.ts';
import { resolveCheckoutRoot } from './worktree.ts';

export const commandResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && template.package === COMMAND_TEMPLATE,
  checkoutDefaults: ['worktree'],
  async resolve(values, { call, template, session, workingDirectory }) {
    const { name, worktree, run, ...otherValues } = values;
    // The daemon rejects a missing or invalid value, and names its constraint.
    if (typeof name !== 'string' || (worktree !== undefined && typeof worktree !== 'string')) return values;
    const isBound = typeof run === 'string' && run !== NEWEST_RUN;
    const target = await call('command.resolve', {
      name: isBound ? run : name,
      worktree: isBound ? undefined : resolveCheckoutRoot(worktree, workingDirectory),
      session,
    });
    return { ...otherValues, ...buildCommandWatchParams(template.params, target) };
  },
};
