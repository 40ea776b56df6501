import type { Json } from '../../core/json.ts';
import { findCheckoutRoot } from '../project.ts';
import type { ResolverContext, TemplateResolver } from './resolver.ts';

/** Returns the listener of an equal watch that the conversation has inherited, so that setting it again finds it. */
async function findInheritedListener(values: Record<string, Json>, { call, template, session }: ResolverContext) {
  const { watches } = await call('session.outlook', { session });
  const equalWatch = watches.find(
    (watch) =>
      watch.package === template.package &&
      watch.params?.['listener'] &&
      Object.entries(values).every(([name, value]) => watch.params?.[name] === value),
  );
  return equalWatch?.params?.['listener'];
}

async function chooseListener(values: Record<string, Json>, context: ResolverContext): Promise<Json | undefined> {
  const { session, workingDirectory } = context;
  if (session !== undefined) return (await findInheritedListener(values, context)) ?? session;
  return workingDirectory && (findCheckoutRoot(workingDirectory) ?? workingDirectory);
}

/** Adds `listener` if the template declares it, so that two callers never share one watch. */
export async function addListener(
  values: Record<string, Json>,
  context: ResolverContext,
): Promise<Record<string, Json>> {
  const { template } = context;
  const listener = template.bundled && 'listener' in template.params && (await chooseListener(values, context));
  return listener ? { listener, ...values } : values;
}

/** For the templates whose result depends on who asks and when, and that need nothing else from the client. */
export const listenerResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && 'listener' in template.params,
  resolve: addListener,
};
