import { getEnvironmentData } from 'node:worker_threads';
import type {
  EmscriptenModuleLoader,
  EvalDetectModule,
  EvalFlags,
  HostRefId,
  IntrinsicsFlags,
  JSContextPointer,
  JSContextPointerPointer,
  JSRuntimePointer,
  JSValueConstPointer,
  JSValueConstPointerPointer,
  JSValuePointer,
  OwnedHeapCharPointer,
  QuickJSEmscriptenModule,
  QuickJSFFI,
  QuickJSSyncVariant,
} from '@jitl/quickjs-ffi-types';
import releaseBuild from '@jitl/quickjs-ng-wasmfile-release-sync';
import { CappedMemory, Heap } from './heap.ts';
import { QUICKJS_WASM } from './protocol.ts';

const STACK_BYTES = 256 * 1024;
const STRICT_GLOBAL_CODE = 8 as EvalFlags;
/** Shorter text is encoded into the scratch buffer, which avoids measuring it and allocating memory. */
const SHORT_TEXT_LENGTH = 256;
const NULL_POINTER = 0 as JSValuePointer;

export type QuickJsValue = JSValuePointer;

export interface QuickJsCallbacks {
  /** Handles a call of `hostFunction`, which takes a number and an optional string. */
  handleHostCall(kindIndex: number, text: string): string | undefined;
  shouldInterrupt(): boolean;
}

function instantiateWasm(imports: WebAssembly.Imports, onSuccess: (instance: WebAssembly.Instance) => void) {
  const instance = new WebAssembly.Instance(getEnvironmentData(QUICKJS_WASM), imports);
  onSuccess(instance);
  return instance.exports;
}

/**
 * One QuickJS instance, used through its C interface because the library's handles cost more than a whole check. The
 * heap is restored before each check, so values are freed only if a check can allocate many of them.
 */
export class QuickJs {
  readonly memory: CappedMemory;
  readonly heap: Heap;
  readonly hostFunction: QuickJsValue;
  readonly #module: QuickJSEmscriptenModule;
  readonly #ffi: QuickJSFFI;
  readonly #bytes: Buffer;
  readonly #runtime: JSRuntimePointer;
  readonly #context: JSContextPointer;
  /** The address of a pointer-sized buffer for input and output parameters. */
  readonly #pointerSlot: number;
  readonly #scratch: Uint8Array;
  readonly #encoder = new TextEncoder();

  static async create(callbacks: QuickJsCallbacks): Promise<QuickJs> {
    const memory = new CappedMemory();
    const variant = releaseBuild as unknown as QuickJSSyncVariant;
    const load = (await variant.importModuleLoader()) as EmscriptenModuleLoader<QuickJSEmscriptenModule>;
    const [module, Ffi] = await Promise.all([load({ wasmMemory: memory, instantiateWasm }), variant.importFFI()]);
    return new QuickJs(memory, module, new Ffi(module), callbacks);
  }

  private constructor(
    memory: CappedMemory,
    module: QuickJSEmscriptenModule,
    ffi: QuickJSFFI,
    callbacks: QuickJsCallbacks,
  ) {
    this.memory = memory;
    this.heap = new Heap(memory, module);
    this.#module = module;
    this.#ffi = ffi;
    this.#bytes = Buffer.from(memory.buffer);
    this.#pointerSlot = module._malloc(4);
    this.#scratch = new Uint8Array(memory.buffer, module._malloc(3 * SHORT_TEXT_LENGTH), 3 * SHORT_TEXT_LENGTH);
    this.#runtime = ffi.QTS_NewRuntime();
    this.#context = ffi.QTS_NewContext(this.#runtime, 0 as IntrinsicsFlags);
    this.hostFunction = ffi.QTS_NewFunction(this.#context, 'host', 2, false, 1 as HostRefId);
    ffi.QTS_RuntimeSetMaxStackSize(this.#runtime, STACK_BYTES);
    ffi.QTS_RuntimeEnableInterruptHandler(this.#runtime);
    const rejectModuleLoad = (): never => {
      throw new Error('scripts cannot import modules');
    };
    module.callbacks = {
      callFunction: (_asyncify, _context, _this, argumentCount, argv) => {
        const text = argumentCount > 1 ? this.#readString(ffi.QTS_ArgvGetJSValueConstPointer(argv, 1)) : '';
        const reply = callbacks.handleHostCall(
          ffi.QTS_GetFloat64(this.#context, ffi.QTS_ArgvGetJSValueConstPointer(argv, 0)),
          text,
        );
        return reply === undefined ? NULL_POINTER : this.createString(reply);
      },
      shouldInterrupt: () => (memory.isExhausted || callbacks.shouldInterrupt() ? 1 : 0),
      freeHostRef: () => undefined,
      loadModuleSource: rejectModuleLoad,
      normalizeModule: rejectModuleLoad,
    };
  }

  evaluate(source: string, fileName: string): QuickJsValue {
    return this.#withBytes(source, (address, length) =>
      this.#throwIfException(
        this.#ffi.QTS_Eval(this.#context, address, length, fileName, 0 as EvalDetectModule, STRICT_GLOBAL_CODE),
      ),
    );
  }

  getProperty(object: QuickJsValue, name: string): QuickJsValue {
    return this.#ffi.QTS_GetProp(this.#context, object, this.createString(name));
  }

  call(callee: QuickJsValue, argument?: QuickJsValue): QuickJsValue {
    const ffi = this.#ffi;
    this.#bytes.writeUInt32LE(argument ?? ffi.QTS_GetUndefined(), this.#pointerSlot);
    const result = ffi.QTS_Call(
      this.#context,
      callee,
      ffi.QTS_GetUndefined(),
      1,
      this.#pointerSlot as JSValueConstPointerPointer,
    );
    if (argument) ffi.QTS_FreeValuePointer(this.#context, argument);
    return this.#throwIfException(result);
  }

  /** Runs promise jobs until the job queue is empty. */
  runJobs(): void {
    const outcome = this.#ffi.QTS_ExecutePendingJob(this.#runtime, -1, this.#pointerSlot as JSContextPointerPointer);
    // `outcome` is the number of executed jobs, or the exception that a job threw.
    if (Number.isNaN(this.#ffi.QTS_GetFloat64(this.#context, outcome))) throw this.#toError(outcome);
  }

  createString(text: string): QuickJsValue {
    return this.#withBytes(text, (address) => this.#ffi.QTS_NewString(this.#context, address));
  }

  #withBytes<T>(text: string, callback: (address: OwnedHeapCharPointer, length: number) => T): T {
    const bytes = this.#bytes;
    if (text.length < SHORT_TEXT_LENGTH) {
      const { written } = this.#encoder.encodeInto(text, this.#scratch);
      this.#scratch[written] = 0;
      return callback(this.#scratch.byteOffset as OwnedHeapCharPointer, written);
    }
    const length = Buffer.byteLength(text);
    const address = this.#module._malloc(length + 1);
    if (address === 0) throw new RangeError('out of memory');
    bytes[address + bytes.write(text, address, length)] = 0;
    const result = callback(address as OwnedHeapCharPointer, length);
    this.#module._free(address);
    return result;
  }

  #readString(value: JSValueConstPointer | QuickJsValue): string {
    const address = this.#ffi.QTS_GetString(this.#context, value);
    if (address === 0) throw new RangeError('out of memory');
    const text = this.#bytes.toString('utf8', address, this.#bytes.indexOf(0, address));
    this.#ffi.QTS_FreeCString(this.#context, address);
    return text;
  }

  #throwIfException(result: QuickJsValue): QuickJsValue {
    const thrown = this.#ffi.QTS_ResolveException(this.#context, result);
    if (thrown) throw this.#toError(thrown);
    return result;
  }

  #toError(thrown: QuickJsValue): Error {
    return new Error(this.#readString(thrown));
  }
}
