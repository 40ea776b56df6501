// Turns the parameters that a skill, a command or an SOP declares into a procedure's inputs.
import type { ProcedureRecord } from '../../../contract/procedure.ts';
import { isRecord } from '../../../core/json.ts';
import { isList, type Block } from '../markdown/blocks.ts';
import type { FrontmatterEntry } from './frontmatter.ts';

const MAX_INPUTS = 64;
const ARGUMENTS_INPUT = 'arguments';
const PARAMETERS_HEADING_PATTERN =
  /^\W*(?:(?:required|optional|input) )?(?:parameters|inputs|arguments|variables)\W*$/i;
/** Matches "**name** (optional, default: 1): …", and captures the name and the rest. */
const PARAMETER_ITEM_PATTERN = /^(?:\*\*`?|`)[$<{-]{0,2}([\p{L}\p{N}_ -]{1,64})[>}]?:?(?:`?\*\*|`)(.*)/su;

type Input = ProcedureRecord['inputs'][number];

const toInput = (name: string, required: boolean): Input => ({
  name: name
    .replace(/[^\p{L}\p{N}_-]+/gu, '_')
    .replace(/^[_-]+|_+$/g, '')
    .slice(0, 64),
  type: 'string',
  required,
});

function listSectionInputs(blocks: Block[]): Input[] {
  let heading: Block | undefined;
  return blocks.flatMap((block) => {
    if (block.type === 'heading') heading = PARAMETERS_HEADING_PATTERN.test(block.text) ? block : undefined;
    const isOptionalSection = /optional/i.test(heading?.text ?? '');
    return (heading && isList(block) ? block.children : []).flatMap((item) => {
      const [, name, rest = ''] = PARAMETER_ITEM_PATTERN.exec(item.children[0]?.text ?? '') ?? [];
      const isRequired =
        /^\W*\([^)]*\brequired\b/i.test(rest) || !(isOptionalSection || /\b(optional|defaults?)\b/i.test(rest));
      // A name in code that starts a sentence is not a declaration.
      return name && !/^ \p{Ll}/u.test(rest) ? toInput(name, isRequired) : [];
    });
  });
}

function listFrontmatterInputs(entries: FrontmatterEntry[]): Input[] {
  const declared = entries.find(({ key }) => key === 'arguments')?.value;
  const declarations: unknown[] =
    typeof declared === 'string' ? declared.split(/[\s,]+/) : Array.isArray(declared) ? declared : [];
  if (declarations.length > 0)
    return declarations.flatMap((declaration) => {
      const { name, required } = isRecord(declaration) ? declaration : { name: declaration, required: false };
      return typeof name === 'string' ? toInput(name, required === true) : [];
    });
  const hint = entries.find(({ key }) => key === 'argument-hint')?.source.slice(0, 2000) ?? '';
  // A hint that lists alternatives, or describes its argument in words, names no parameters.
  const names = [...hint.matchAll(/([<[])([^<>[\]]+)[>\]]/g)];
  if (hint.includes('|') || names.some(([, , name = '']) => !/^[\w-]+( [\w-]+){0,2}$/.test(name))) return [];
  return names.map(([, bracket, name = '']) => toInput(name, bracket === '<'));
}

export function listDeclaredInputs(entries: FrontmatterEntry[], blocks: Block[], text: string): Input[] {
  const frontmatterInputs = listFrontmatterInputs(entries);
  const inputs = (frontmatterInputs.length > 0 ? frontmatterInputs : listSectionInputs(blocks)).filter(
    ({ name }) => name,
  );
  const takesArguments = text.includes('$ARGUMENTS') || entries.some(({ key }) => key === 'argument-hint');
  if (inputs.length === 0 && takesArguments) return [toInput(ARGUMENTS_INPUT, false)];
  return [...new Map(inputs.map((input) => [input.name, input])).values()].slice(0, MAX_INPUTS);
}

/** Lists the inputs that a step's text uses, by name or through a command's placeholders. */
export function listUsedInputs(inputs: Input[], text: string): Input[] {
  const usesPlaceholder = /\$(ARGUMENTS|\d\b)/.test(text);
  const lowerText = text.toLowerCase();
  return inputs.filter(({ name }) => usesPlaceholder || lowerText.includes(name.toLowerCase()));
}
