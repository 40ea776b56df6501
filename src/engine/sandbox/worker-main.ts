import type { Script } from 'node:vm';
import { parentPort, workerData } from 'node:worker_threads';
import { startIdleCollection } from '../../core/idle-collection.ts';
import type { MessageFromWorker, MessageToWorker, WorkerSettings } from './protocol.ts';
import { CheckRunner } from './runner.ts';

/** This bundle, as the loader in worker-code.ts compiled it. */
declare const workerScript: Script;

let hasSavedBytecode = workerScript.cachedDataRejected === false;

function sendMessage(message: MessageFromWorker): void {
  parentPort?.postMessage(message);
  if (hasSavedBytecode || message.kind !== 'progress' || message.reports.length === 0) return;
  // After a whole check, the bytecode includes the functions that every check calls.
  hasSavedBytecode = true;
  sendMessage({ kind: 'bytecode', bytecode: workerScript.createCachedData() });
}

startIdleCollection();
const runner = new CheckRunner(workerData as WorkerSettings, sendMessage);
parentPort?.on('message', (message: MessageToWorker) => runner.receive(message));
