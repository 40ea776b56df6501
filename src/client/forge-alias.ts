// `ci` and `pr` stand for the template of the forge that hosts the checkout.
import type { ForgeSite } from '../contract/forges.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Json } from '../core/json.ts';
import { getRepoOverride, requireForgeRepo } from '../forges/checkout-repo.ts';
import { listAliasTargets, listTemplateSites } from '../forges/template-aliases.ts';
import { listRemotes } from '../git/remotes.ts';
import { createGitQuery } from '../git/user-git.ts';
import type { ApprovedTemplate } from './set-watch.ts';

const HOST_DESCRIPTION = "The GitHub or GitLab site; this checkout's by default";

/** Returns a template that describes the alias `name`, or undefined if it stands for none of `templates`. */
export function buildAliasTemplate(name: string, templates: ApprovedTemplate[]): ApprovedTemplate | undefined {
  const variants = listAliasTargets(name).flatMap(({ forge, templateName }) => {
    const template = templates.find((candidate) => candidate.package === templateName);
    return template ? listTemplateSites(forge, template.params).map((site) => ({ ...site, template })) : [];
  });
  const [first] = variants;
  if (!first) return undefined;
  const host = { type: 'enum', values: variants.map(({ site }) => site), description: HOST_DESCRIPTION } as const;
  return { ...first.template, package: name, params: { ...first.template.params, host }, variants };
}

/** A `repo` that is one of the remotes is on that remote's site. Any other is on the checkout's. */
async function findCheckoutSite(directory: string, repo: Json | undefined, sites: ForgeSite[]): Promise<string> {
  const remotes = await listRemotes(createGitQuery(directory));
  const repoName = typeof repo === 'string' ? repo.toLowerCase() : undefined;
  const matches = new Map([...remotes].filter(([, remote]) => remote.repo.toLowerCase() === repoName));
  const candidates = matches.size > 0 ? matches : remotes;
  const { forge, site } = await requireForgeRepo(
    directory,
    candidates,
    sites,
    'To name a repository, give host and repo.',
  );
  // The default repository and its site must come from one source.
  return (repo === undefined ? getRepoOverride(forge, process.env)?.site : undefined) ?? site;
}

/** Replaces an alias with one forge's template, and adds `host` to `values`. Returns any other template as it is. */
export async function selectVariant(
  template: ApprovedTemplate,
  values: Record<string, Json>,
  directory: string | undefined,
): Promise<{ template: ApprovedTemplate; values: Record<string, Json> }> {
  const { variants } = template;
  if (!variants) return { template, values };
  const host = values['host'] ?? (directory && (await findCheckoutSite(directory, values['repo'], variants)));
  const variant = variants.find(({ site }) => site === host);
  if (variant) return { template: variant.template, values: { ...values, host: variant.site } };
  const message = `host must be one of ${variants.map(({ site }) => site).join(', ')}`;
  throw host === undefined
    ? new Refusal('param_missing', `${message}, because your working directory is not known.`, { param: 'host' })
    : new Refusal('param_out_of_bounds', `${message}.`, { param: 'host' });
}
