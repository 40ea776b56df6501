/** These change how every recipe runs. */
const GLOBAL_NAMES = ['SHELL', 'MAKEFLAGS', 'PATH', '.SHELLFLAGS', '.IGNORE', '.ONESHELL', '.RECIPEPREFIX'];

/** A rule with its recipe, a variable's assignment, or a directive, which defines no name. */
interface Statement {
  text: string;
  names: string[];
  isRule: boolean;
}

function parseStatements(makefile: string): Statement[] {
  const lines = makefile.replaceAll('\\\n', ' ').split('\n');
  const texts =
    lines
      .filter((line) => !/^ *(#|$)/.test(line))
      .join('\n')
      .match(/^define [^]*?^endef|^[^\t\n].*(\n\t.*)*/gm) ?? [];
  return texts.map((text) => {
    const variable = /^(?:(?:export|override) +)*(?:define +([\w.-]+)|([\w.-]+)[ \t]*[:?+!]*=)/.exec(text);
    const targets = variable ? undefined : /^([^:\n]+):/.exec(text)?.[1];
    const names = variable ? [variable[1] ?? variable[2] ?? ''] : (targets?.trim().split(/\s+/) ?? []);
    // An exported variable reaches every recipe.
    return { text, names: text.startsWith('export') ? [] : names, isRule: targets !== undefined };
  });
}

/**
 * Lists the statements of `makefile` that `targets` depend on, and every directive. Variables that only list a rule's
 * prerequisites are left out, so adding a source file changes nothing.
 */
export function selectMakeStatements(makefile: string, targets: string[]): string[] {
  const statements = parseStatements(makefile);
  const defaultTargets = statements.find(({ isRule, names }) => isRule && !names[0]?.startsWith('.'))?.names ?? [];
  const selectedStatements = new Set(statements.filter(({ names }) => names.length === 0));
  const pendingNames = new Set([...(targets.length > 0 ? targets : defaultTargets), ...GLOBAL_NAMES]);
  for (const name of pendingNames) {
    for (const statement of statements.filter(({ names }) => names.includes(name))) {
      selectedStatements.add(statement);
      const [firstLine = '', ...recipe] = statement.text.split('\n');
      const prerequisites = statement.isRule ? firstLine.replace(/^[^:]*:+/, '').split(/\s+/) : [];
      const body = statement.isRule ? recipe.join('\n') : statement.text;
      const variables = body.match(/(?<=\$[({])[\w.-]+/g) ?? [];
      const subTargets = body.match(/(?<=\bmake |MAKE[)}] ).*/g)?.flatMap((args) => args.split(/\s+/)) ?? [];
      for (const nextName of [...prerequisites, ...variables, ...subTargets]) pendingNames.add(nextName);
    }
  }
  return statements.filter((statement) => selectedStatements.has(statement)).map(({ text }) => text);
}
