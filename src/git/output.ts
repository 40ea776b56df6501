export interface GitOutput {
  status: number;
  stdout: Uint8Array;
  stderr: string;
}
