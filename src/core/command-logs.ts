import { basename, dirname, join } from 'node:path';

export const MAX_LOG_FILE_BYTES = 32 * 1024 * 1024;

/** Whether `fileName` has the format of a `heed exec` log: the command name, then the random command id. */
export const isCommandLogName = (fileName: string): boolean => /^[\w-]*\.run_[\da-f]{12}\.log$/.test(fileName);

export const getRotatedLogPath = (logPath: string): string => `${logPath}.1`;

/** The supervisor locks this file for as long as any process can write to the log. */
export const getLogLockPath = (logPath: string): string => join(dirname(logPath), `.${basename(logPath)}.lock`);
