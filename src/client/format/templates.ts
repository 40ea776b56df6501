import { describeParam } from '../../contract/describe-param.ts';
import type { ParamDeclaration } from '../../contract/params.ts';
import { escapeLine, formatSection, truncateText } from '../../core/text.ts';
import type { ApprovedTemplate } from '../set-watch.ts';
import { hasCheckoutDefault } from '../template-resolvers/index.ts';
import type { ResolvableTemplate } from '../template-resolvers/resolver.ts';

const MAX_SIGNATURE_LENGTH = 300;

export interface PublicParam {
  name: string;
  declaration: ParamDeclaration;
  isRequired: boolean;
}

/** Omits the parameters that a caller has no reason to set: internal ones, and an enum whose default is its only value. */
export function listPublicParams(template: ResolvableTemplate, hasWorkingDirectory = true): PublicParam[] {
  return Object.entries(template.params).flatMap(([name, declaration]) => {
    const hasDefault = declaration.default !== undefined;
    const hasSingleValue = declaration.type === 'enum' && declaration.values.length === 1;
    if (hasDefault && (declaration.internal || hasSingleValue)) return [];
    const isRequired = !hasDefault && !(hasWorkingDirectory && hasCheckoutDefault(template, name));
    return { name, declaration, isRequired };
  });
}

export const describePublicParam = ({ declaration, isRequired }: PublicParam): string =>
  `${isRequired ? 'Required. ' : ''}${describeParam(declaration)}`;

/** Formats one line, such as `port(port, until?: open|closed): PURPOSE`. */
export function formatTemplateSignature(template: ApprovedTemplate, hasWorkingDirectory: boolean): string {
  const params = listPublicParams(template, hasWorkingDirectory).map(
    ({ name, declaration, isRequired }) =>
      `${name}${isRequired ? '' : '?'}${declaration.type === 'enum' ? `: ${declaration.values.join('|')}` : ''}`,
  );
  return escapeLine(
    truncateText(`${template.package}(${params.join(', ')}): ${template.purpose}`, MAX_SIGNATURE_LENGTH),
  );
}

export function describeTemplate(template: ApprovedTemplate, hasWorkingDirectory = true): string {
  const { package: name, version, purpose, explanation } = template;
  const paramLines = listPublicParams(template, hasWorkingDirectory).map(
    (param) => `${param.name}: ${describePublicParam(param)}`,
  );
  const heading = escapeLine(`${name} (version ${version}): ${purpose}`);
  return formatSection(heading, [explanation ?? [], paramLines].flat()) || heading;
}
