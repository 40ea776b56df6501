import type { Call } from '../../contract/operations/index.ts';
import type { ListedTemplate } from '../../contract/operations/templates.ts';
import type { ParamDeclarations } from '../../contract/params.ts';
import type { Json } from '../../core/json.ts';

export type ResolvableTemplate = Pick<ListedTemplate, 'package' | 'bundled'> & { params: ParamDeclarations };

export interface ResolverContext {
  call: Call;
  template: ResolvableTemplate;
  session?: string | undefined;
  /** Undefined for a client on another host. */
  workingDirectory: string | undefined;
}

/** Fills in the parameters of a template that depend on the client's process or checkout. */
export interface TemplateResolver {
  appliesTo(template: ResolvableTemplate): boolean;
  /** The parameters that a client with a working directory may omit, although they declare no default. */
  checkoutDefaults?: string[];
  /** Returns the values to send to the daemon, or throws a `Refusal`. */
  resolve(values: Record<string, Json>, context: ResolverContext): Promise<Record<string, Json>>;
  /** Returns how long the watch must last to be of use. Its default lifetime is a day longer than that. */
  getMinLifetimeMs?(values: Record<string, Json>, context: ResolverContext): Promise<number>;
}
