import { randomInt } from "node:crypto";
import { InvalidArgumentError } from "commander";

export function positive(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(text);
}

export function freshSeed(): number {
  return randomInt(1, 1_000_000);
}
