import type { Trigger } from '../../contract/check.ts';
import type { DirectoryBounds } from '../../contract/directory-bounds.ts';
import type { DryRunCheck } from '../../contract/operations/dry-run.ts';
import type { ParamValues } from '../../contract/params.ts';
import type { Plan } from '../../contract/plan.ts';
import { sha256 } from '../../core/digest.ts';
import { fromJson, isRecord, toJson, type Json, type JsonText } from '../../core/json.ts';
import { getCallEffect } from '../../host/calls.ts';
import { EMPTY_KV_ENTRIES } from '../../host/kv.ts';
import type { DryRunOptions, CheckReport, SandboxRequest } from '../sandbox/protocol.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

const REJECTION_CODES = new Set(['denied', 'invalid_arguments', 'sink_item_invalid', 'not_a_template_instance']);

/** Runs checks of a script without persisting anything. The checks share an in-memory `kv`, initially empty. */
export class DryRunner {
  readonly #sandbox: Sandbox;
  readonly #script: string;
  readonly #plan: Plan;
  readonly #params: ParamValues;
  readonly #directoryBounds: DirectoryBounds;
  #kv = EMPTY_KV_ENTRIES;
  #isFirst = true;

  constructor(sandbox: Sandbox, script: string, plan: Plan, params: ParamValues, directoryBounds: DirectoryBounds) {
    this.#directoryBounds = directoryBounds;
    this.#sandbox = sandbox;
    this.#script = script;
    this.#plan = plan;
    this.#params = params;
  }

  /** Adds `first: true` to `trigger` until a check has succeeded, as the engine does. */
  withFirstFlag(trigger: Json): Json {
    return this.#isFirst && isRecord(trigger) ? { ...trigger, first: true } : trigger;
  }

  async run(trigger: Json, options: DryRunOptions): Promise<{ check: DryRunCheck; report: CheckReport }> {
    const scriptKey = sha256(this.#script);
    const request: SandboxRequest = {
      id: 0,
      isUrgent: true,
      scriptKey,
      costGroup: `${this.#plan.agentId} ${scriptKey}`,
      params: toJson(this.#params),
      plan: toJson(this.#plan),
      directoryBounds: toJson(this.#directoryBounds),
      trigger: toJson(trigger) as JsonText<Trigger>,
      kv: this.#kv,
      checkpoint: null,
      cancellation: null,
      dryRun: options,
    };
    const saveCheckpoint = () => Promise.reject(new Error('a dry run cannot save a checkpoint'));
    const report = await new Promise<CheckReport>((resolve) =>
      this.#sandbox.run([{ request, script: this.#script, saveCheckpoint, onDone: resolve }]),
    );
    this.#kv = report.kv ?? this.#kv;
    this.#isFirst &&= report.error !== null;

    const trace = fromJson(report.trace);
    const calls = trace.calls.map((call): DryRunCheck['calls'][number] => {
      const code = call.error?.code;
      const isCaptured = code === 'captured' || (options.replies !== undefined && !REJECTION_CODES.has(code ?? ''));
      return { ...call, action: getCallEffect(call.kind) === 'local' ? 'local' : isCaptured ? 'captured' : 'refused' };
    });
    const state = report.error ? 'failed' : 'succeeded';
    return { check: { trigger, state, result: fromJson(report.result), error: report.error, ...trace, calls }, report };
  }
}
