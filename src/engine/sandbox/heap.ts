const PAGE_BYTES = 64 * 1024;
const MIB = 1024 * 1024;

const HEAP_MIB = 64;

/** Emscripten's memory layout is static data, then a stack of this size, then the heap. */
const STACK_BYTES = 5 * MIB;
/** The stack plus 1 MiB for static data. */
const NON_HEAP_BYTES = STACK_BYTES + MIB;
/** Widens both captured regions into the stack, because their bounds are estimated from the first allocation. */
const MARGIN_BYTES = 4096;
const PROBE_BYTES = PAGE_BYTES / 4;

export interface Allocator {
  _malloc(bytes: number): number;
  _free(address: number): void;
}

/** The used memory of an idle instance. The stack is empty between calls, so it is omitted. */
export interface HeapImage {
  statics: Uint8Array;
  heap: Uint8Array;
}

/** Has a fixed size, because growth breaks the QuickJS wrapper and QuickJS's own memory limit is not enforced. */
export class CappedMemory extends WebAssembly.Memory {
  isExhausted = false;

  constructor() {
    const pages = (HEAP_MIB * MIB + NON_HEAP_BYTES) / PAGE_BYTES;
    super({ initial: pages, maximum: pages });
  }

  /** Always throws. Emscripten calls it when an allocation does not fit, so a call means that the heap is full. */
  override grow(): never {
    this.isExhausted = true;
    throw new RangeError('out of memory');
  }
}

/** Captures and restores an instance's memory, which is far cheaper than creating an instance. */
export class Heap {
  readonly #bytes: Uint8Array;
  readonly #staticsEnd: number;
  readonly #heapStart: number;
  /** A view of the allocator's pointer to the end of the heap. */
  readonly #endPointer: Uint32Array;

  /** Must run before the first allocation. */
  constructor(memory: CappedMemory, allocator: Allocator) {
    this.#bytes = new Uint8Array(memory.buffer);
    const firstAddress = allocator._malloc(8);
    this.#heapStart = firstAddress - MARGIN_BYTES;
    this.#staticsEnd = firstAddress - STACK_BYTES + MARGIN_BYTES;

    // The build does not export the end pointer. It is the largest value among the words that an allocation changes.
    const words = new Uint32Array(memory.buffer, 0, this.#staticsEnd >> 2);
    const previousWords = words.slice();
    const probeAddress = allocator._malloc(PROBE_BYTES);
    const changedIndexes = [...words.keys()].filter((index) => words[index] !== previousWords[index]);
    const [index = 0] = changedIndexes.toSorted((a, b) => (words[b] ?? 0) - (words[a] ?? 0));
    this.#endPointer = words.subarray(index, index + 1);
    const slackBytes = this.#end - probeAddress - PROBE_BYTES;
    if (slackBytes < 0 || slackBytes > PAGE_BYTES)
      throw new Error('this QuickJS build has an unsupported memory layout');
    allocator._free(probeAddress);
  }

  get #end(): number {
    return this.#endPointer[0] ?? 0;
  }

  get usedBytes(): number {
    return this.#end - this.#heapStart;
  }

  capture(): HeapImage {
    return { statics: this.#bytes.slice(0, this.#staticsEnd), heap: this.#bytes.slice(this.#heapStart, this.#end) };
  }

  restore({ statics, heap }: HeapImage): void {
    this.#bytes.set(statics);
    this.#bytes.set(heap, this.#heapStart);
  }
}
