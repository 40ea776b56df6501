/** CSI, OSC and two-character sequences. No branch scans past the next escape character, so matching is linear. */
// oxlint-disable-next-line no-control-regex
const ESCAPE_SEQUENCES = /\u001b(?:\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b]*(?:\u0007|\u001b\\)|[ -/]*[0-~])/g;
const CONTROL_CHARACTERS = /[^\P{Cc}\t]/gu;

/** Returns what a terminal displays for `line`: no escape sequences, and only the last redraw of a progress bar. */
export function renderTerminalLine(line: string): string {
  const text = line.replace(ESCAPE_SEQUENCES, '').trimEnd();
  return text.slice(text.lastIndexOf('\r') + 1).replace(CONTROL_CHARACTERS, '');
}
