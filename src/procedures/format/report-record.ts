// A report's record is one line of JSON in a code block, where a forge interprets no mention, reference or quick action.
import { REPORT_SCHEMA, reportRecord, type ReportRecord } from '../../contract/report.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { toJson } from '../../core/json.ts';
import { toUnicodeEscape } from '../../core/text.ts';

const MAX_RECORDS = 100;
const RECORD_PATTERN = new RegExp(`^[ \\t>]*(\\{\\s*"schema":\\s*${RegExp.escape(toJson(REPORT_SCHEMA))}.*)$`, 'gm');

export function formatReportRecord(record: ReportRecord): string {
  // GitLab closes an issue that a description names, even in a code block.
  const json = toJson(record).replace(/[^ -~]|[`<>#@]/g, toUnicodeEscape);
  return `<details><summary>Record for <code>heed flow run check</code></summary>\n\n\`\`\`json\n${json}\n\`\`\`\n\n</details>`;
}

/** Finds the records in a pull request's description. Throws if it has some, and none is valid. */
export function parseReportRecords(description: string): ReportRecord[] {
  const records: ReportRecord[] = [];
  let problem: string | undefined;
  for (const [, json = ''] of description.matchAll(RECORD_PATTERN).take(MAX_RECORDS)) {
    try {
      const { data, error } = reportRecord.safeParse(JSON.parse(json));
      if (data) records.push(data);
      else problem = `${error.issues[0]?.path.join('.')} is invalid`;
    } catch (error) {
      problem = getErrorMessage(error);
    }
  }
  if (problem === undefined || records.length > 0) return records;
  throw createVerificationError(`The report's record is damaged (${problem}). Paste \`heed flow run report\` again.`);
}
