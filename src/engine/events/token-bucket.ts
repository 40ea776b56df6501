import { TokenBucketPolicy } from '../../core/token-bucket.ts';

const MINUTE_US = 60_000_000;
const EVENT_BUCKET = new TokenBucketPolicy(MINUTE_US);

export interface TokenBucket {
  max_rate: number;
  full_at_us: number;
}

/** Whether events trigger the watch, as opposed to only hinting at a change. */
export const isEventTriggered = <Row extends { max_rate: number | null }>(
  row: Row,
): row is Row & { max_rate: number } => row.max_rate !== null;

const getTokenIntervalUs = ({ max_rate }: TokenBucket): number => Math.floor(MINUTE_US / max_rate);

/** A watch's bucket holds `max_rate` tokens, and refills linearly in one minute. */
export function countTokens(bucket: TokenBucket, now: number): number {
  return Math.min(
    Math.floor(EVENT_BUCKET.getBalance(bucket.full_at_us, now * 1000) / getTokenIntervalUs(bucket)),
    bucket.max_rate,
  );
}

export function consumeToken(bucket: TokenBucket, now: number): void {
  bucket.full_at_us = EVENT_BUCKET.spend(bucket.full_at_us, now * 1000, getTokenIntervalUs(bucket));
}

export function getNextTokenTime(bucket: TokenBucket, now: number): number {
  return now + Math.ceil(EVENT_BUCKET.getDelay(bucket.full_at_us, now * 1000, getTokenIntervalUs(bucket)) / 1000);
}

/** Caps `full_at_us` at one minute after `now`, so that the bucket still refills after the clock is set back. */
export function normalizeRefillTime(bucket: TokenBucket, now: number): void {
  bucket.full_at_us = Math.min(bucket.full_at_us, now * 1000 + MINUTE_US);
}
