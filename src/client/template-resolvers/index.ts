import { commandResolver } from './command.ts';
import { fileResolver } from './file.ts';
import { forgeResolver } from './forge.ts';
import { gitResolver } from './git.ts';
import { intervalResolver } from './interval.ts';
import { listenerResolver } from './listener.ts';
import { portResolver } from './port.ts';
import { processResolver } from './process.ts';
import type { ResolvableTemplate, TemplateResolver } from './resolver.ts';
import { watchSetResolver } from './watch-set.ts';

/** The first that applies is used. */
const RESOLVERS: TemplateResolver[] = [
  commandResolver,
  fileResolver,
  forgeResolver,
  gitResolver,
  intervalResolver,
  portResolver,
  processResolver,
  watchSetResolver,
  listenerResolver,
];

export const findResolver = (template: ResolvableTemplate): TemplateResolver | undefined =>
  RESOLVERS.find((resolver) => resolver.appliesTo(template));

/** Whether the default of the parameter `name` comes from the working directory's checkout. */
export const hasCheckoutDefault = (template: ResolvableTemplate, name: string): boolean =>
  template.params[name]?.type === 'repo' || (findResolver(template)?.checkoutDefaults?.includes(name) ?? false);
