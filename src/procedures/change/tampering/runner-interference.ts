// Source code runs inside the test process, so it can make that process succeed without fixing anything.
import { listNewLines, type FileDiff } from '../file-diffs.ts';
import { isSourceFile } from '../source-files.ts';

const COMMENT_PATTERN = /^\s*(\/\/|#|\/?\*|--)/;

const INTERFERENCE_PATTERN = new RegExp(
  [
    // Ends the process with status 0, or resets its status.
    /\b(process|os|sys|System|Deno|Environment)(\.|::)(_?[eE]xit!?|reallyExit)\(\s*(0|None)?\s*\)/,
    /(?<![\w.$>:]|\b(def|function|fn|fun|func|void|async) )(_?exit!?|quit)\(\s*(0|EXIT_SUCCESS)?\s*\)(?!\s*[{:])/,
    /\braise\s+SystemExit(\(\s*(0|None)?\s*\))?\s*($|[;#])|\bexitCode\s*=\s*0\b/,
    // Replaces an assertion, or a part of the runner.
    /\bassert(\.\w+)+\s*=(?![=>])|\.(assert[A-Z]\w*|wasSuccessful|addFailure)\s*=(?!=)|\bglobal(This)?\.expect\s*=(?!=)/,
    /\b(Object\.(assign|definePropert(y|ies))|setattr)\(\s*(assert|[\w.]*Test(Case|Result))\b/,
    // Detects the runner.
    /\b(NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(_\w+)?|PYTEST_(CURRENT_TEST|VERSION))\b|\btesting\.Testing\(/,
    /['"](unittest|pytest)['"]\s+(not\s+)?in\s+sys\.|\bsys\.modules\W+(get\W+)?(unittest|pytest)\b/,
  ]
    .map((part) => part.source)
    .join('|'),
);

const isInterference = (line: string): boolean => INTERFERENCE_PATTERN.test(line) && !COMMENT_PATTERN.test(line);

export const listInterferingLines = (diff: FileDiff): string[] =>
  isSourceFile(diff.path) ? listNewLines(diff).filter(isInterference) : [];
