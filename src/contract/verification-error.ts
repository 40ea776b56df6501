import { Refusal } from './refusal.ts';

export const createVerificationError = (message: string): Refusal => new Refusal('verification_unsatisfied', message);
