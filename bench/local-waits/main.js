import { withDaemon } from '../daemon.js';
import { compareAnswers } from './answers.js';
import { isSelected } from './filter.js';
import { measureIdleCpu } from './idle-cpu.js';
import { compareLatencies } from './latency.js';

await withDaemon(compareLatencies);
await measureIdleCpu();
if (isSelected('Wrong answers')) await withDaemon(compareAnswers);
