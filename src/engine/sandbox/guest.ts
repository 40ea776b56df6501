import { LRUCache } from 'lru-cache';
import { toFunctionSource } from '../../contract/script.ts';
import { HOST_CALLS } from '../../host/calls.ts';
import type { HeapImage } from './heap.ts';
import { LOG_CALL } from './trace.ts';
import { installPrelude, type Driver } from './prelude.ts';
import { QuickJs, type QuickJsValue } from './quickjs.ts';

const MAX_IMAGE_CACHE_BYTES = 32 * 1024 * 1024;

/** Memory pages that a check has touched stay resident, so an instance whose heap reaches this size is discarded. */
const MAX_REUSABLE_HEAP_BYTES = 8 * 1024 * 1024;

/** Every call kind. The prelude identifies a kind by its index in this array. */
const CALL_KINDS = [...HOST_CALLS.keys(), LOG_CALL, 'return', 'fail', 'global'];

export interface Script {
  key: string;
  text: string;
}

export interface GuestHost {
  /** `args` is a JSON array. Returns the reply, or undefined if the reply is deferred. Never throws. */
  handleCall(kind: string, args: string): string | undefined;
  /** Returns the JSON of `params`, `trigger` or `self`. */
  getGlobalJson(name: string): string;
  shouldInterrupt(): boolean;
}

export type ImageCache = LRUCache<string, HeapImage>;

export function createImageCache(): ImageCache {
  return new LRUCache({
    maxSize: MAX_IMAGE_CACHE_BYTES,
    sizeCalculation: (image) => image.statics.length + image.heap.length,
  });
}

/** One QuickJS instance. It runs one check at a time, each from a pristine heap. */
export class Guest {
  readonly #quickJs: QuickJs;
  readonly #driver: Record<keyof Driver, QuickJsValue>;
  readonly #pristineImage: HeapImage;
  readonly #images: ImageCache;
  #host: GuestHost | undefined;
  #isCompiling = false;
  #isCorrupted = false;

  static async create(images: ImageCache): Promise<Guest> {
    let guest: Guest | undefined;
    const quickJs = await QuickJs.create({
      handleHostCall: (kindIndex, args) => guest && guest.#handleCall(CALL_KINDS[kindIndex] ?? '', args),
      shouldInterrupt: () => (guest && guest.#host?.shouldInterrupt()) ?? false,
    });
    return (guest = new Guest(quickJs, images));
  }

  private constructor(quickJs: QuickJs, images: ImageCache) {
    this.#quickJs = quickJs;
    this.#images = images;
    // Every value that outlives a check must be allocated here, before the heap image is captured.
    const source = `(host) => (${installPrelude.toString()})(host, ${JSON.stringify(CALL_KINDS)}, ${HOST_CALLS.size})`;
    const driver = quickJs.call(quickJs.evaluate(source, 'prelude.js'), quickJs.hostFunction);
    const getDriverMethod = (name: keyof Driver) => quickJs.getProperty(driver, name);
    this.#driver = {
      load: getDriverMethod('load'),
      start: getDriverMethod('start'),
      deliverReply: getDriverMethod('deliverReply'),
    };
    this.#pristineImage = quickJs.heap.capture();
  }

  get isOutOfMemory(): boolean {
    return this.#quickJs.memory.isExhausted;
  }

  get isReusable(): boolean {
    return !this.#isCorrupted && !this.isOutOfMemory && this.#quickJs.heap.usedBytes < MAX_REUSABLE_HEAP_BYTES;
  }

  /** Runs the script until it finishes or waits. Throws if the script is interrupted or does not compile. */
  start(script: Script, host: GuestHost): void {
    this.#host = host;
    this.#isCompiling = true;
    this.#runGuarded(() => this.#loadScript(script));
    this.#isCompiling = false;
    this.#callDriver('start');
  }

  deliverReply(reply: string): void {
    this.#callDriver('deliverReply', reply);
  }

  #handleCall(kind: string, args: string): string | undefined {
    if (this.#isCompiling) return undefined;
    return kind === 'global' ? this.#host?.getGlobalJson(args) : this.#host?.handleCall(kind, args);
  }

  #loadScript(script: Script): void {
    const quickJs = this.#quickJs;
    // Instances have the same memory layout, so they share images. The address in the key guards that assumption.
    const key = `${this.#driver.deliverReply} ${script.key}`;
    const image = this.#images.get(key);
    quickJs.heap.restore(image ?? this.#pristineImage);
    if (image) return;
    quickJs.call(this.#driver.load, quickJs.evaluate(toFunctionSource(script.text), 'script.js'));
    this.#images.set(key, quickJs.heap.capture());
  }

  #callDriver(method: 'start' | 'deliverReply', text?: string): void {
    const quickJs = this.#quickJs;
    this.#runGuarded(() => {
      quickJs.call(this.#driver[method], text === undefined ? undefined : quickJs.createString(text));
      quickJs.runJobs();
    });
  }

  /** After a trap the stack pointer, which no heap image contains, is undefined, so the instance is not reusable. */
  #runGuarded(work: () => void): void {
    this.#isCorrupted = true;
    work();
    this.#isCorrupted = false;
  }
}
