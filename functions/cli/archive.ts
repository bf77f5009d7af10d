// What the commands that read or keep an archive have in common.

import type { Filter, ObjectName } from "../../shared/controller/archive/filter.js";
import { folderStore } from "../../shared/controller/archive/folder.js";
import type { Store } from "../../shared/controller/archive/layout.js";
import type { Archive, Coverage } from "../../shared/controller/archive/read.js";
import { UserError } from "../../shared/core/errors.js";
import { type Clock, systemClock as clock } from "../../shared/core/time/clock.js";
import { plural } from "../../shared/core/words.js";
import type { Time } from "./flags.js";
import { type OutputFlags, startProgress, warn } from "./output.js";

export function isBucket(location: string): boolean {
  return location.startsWith("s3://");
}

/** `s3://BUCKET[/PREFIX]` or a folder. The AWS SDK is loaded only for a bucket. */
export async function openStore(location: string, clock: Clock): Promise<Store> {
  const [, bucket, prefix] = /^s3:\/\/([^/]+)\/?(.*)$/.exec(location) ?? [];
  if (bucket !== undefined)
    return (await import("../../shared/runtime/aws/s3-archive.js")).s3Store({ bucket, prefix, clock });
  if (location === "" || /^\w+:\/\//.test(location))
    throw new UserError(`"${location}" is not an archive; give --archive a folder, or s3://BUCKET[/PREFIX]`);
  return folderStore(location);
}

export interface ArchiveFlags extends OutputFlags, Omit<Filter, "since" | "until" | "object"> {
  readonly archive: string;
  readonly since?: Time;
  readonly until?: Time;
  readonly object?: string;
}

export function objectName(text: string): ObjectName {
  const [kind, name, ...rest] = text.split("/");
  if (kind && name && rest.length === 0) return { kind, name };
  if (name === undefined && text.includes("*")) return { name: text };
  throw new UserError(
    `"${text}" does not name an object; write KIND/NAME, such as pod/web-0, or a pattern such as 'web-*'`,
  );
}

export function filterOf(flags: ArchiveFlags): Filter {
  const { cluster, namespace, policy, event, decision } = flags;
  const [since, until] = [flags.since, flags.until].map(
    (time) => time && ("at" in time ? time.at : clock.now() - time.ago),
  );
  if (since !== undefined && until !== undefined && since >= until)
    throw new UserError("--since is not before --until, so nothing can match; swap them");
  const object = flags.object === undefined ? undefined : objectName(flags.object);
  return { cluster, namespace, policy, event, decision, since, until, object };
}

/** Runs `work` on the archive, then names what could not be read, which makes the exit code 1. */
export async function withStore<T extends { readonly archive: Coverage }>(
  flags: ArchiveFlags,
  work: (archive: Archive) => Promise<T>,
): Promise<T> {
  const store = await openStore(flags.archive, clock);
  const progress = startProgress();
  const onProgress = (files: number): void => progress.update(`read ${plural(files, "file")}`);
  const result = await work({ store, onProgress }).finally(() => {
    progress.done();
    store.close();
  });
  const { files, damage, damaged } = result.archive;
  for (const { file, line, reason, detail } of damage)
    warn(`${file}${line === undefined ? "" : `:${line}`}: ${reason}: ${detail}`);
  if (damaged > damage.length) warn(`${plural(damaged - damage.length, "more part")} could not be read`);
  if (files === 0) warn(`${flags.archive} holds no file for this cluster and time; check --archive`);
  if (damaged > 0) process.exitCode = 1;
  return result;
}
