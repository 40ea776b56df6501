import { FORGE_NAMES } from '../../contract/forges.ts';
import { Refusal } from '../../contract/refusal.ts';
import { applyCheckoutDefaults } from '../../forges/checkout-defaults.ts';
import { isLocalRevision } from '../../forges/local-revision.ts';
import { addListener } from './listener.ts';
import type { ResolvableTemplate, TemplateResolver } from './resolver.ts';

const findForge = (template: ResolvableTemplate) =>
  FORGE_NAMES.find((forge) => template.package.startsWith(`${forge}-`));

export const forgeResolver: TemplateResolver = {
  appliesTo: (template) => ('variants' in template || findForge(template) !== undefined) && 'repo' in template.params,
  checkoutDefaults: ['repo', 'ref', 'host'],
  async resolve(suppliedValues, context) {
    const { template, workingDirectory } = context;
    const forge = findForge(template);
    const values =
      forge && workingDirectory
        ? await applyCheckoutDefaults(forge, template, suppliedValues, workingDirectory, process.env)
        : suppliedValues;
    const { ref } = values;
    // A watch reports a stall once, so a conversation that shared another's watch could miss it.
    if (typeof ref !== 'string' || !isLocalRevision(ref)) return addListener(values, context);
    const reason = workingDirectory ? 'repo is not a remote of this checkout' : 'your working directory is not known';
    throw new Refusal('param_out_of_bounds', `ref cannot be ${ref}, because ${reason}. Give the commit SHA.`, {
      param: 'ref',
    });
  },
};
