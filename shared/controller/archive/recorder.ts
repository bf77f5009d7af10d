// Turns one pass into lines of the archive.

import { randomBytes } from "node:crypto";
import { messageOf } from "../../core/errors.js";
import type { Read } from "../../core/input/trace.js";
import { UNRECORDED } from "../../core/input/unrecorded.js";
import { holdersOf } from "../../core/ledger/ownership.js";
import { ANNOTATION_LIMIT } from "../../core/ledger/size.js";
import { anyGlobMatches } from "../../core/object/glob.js";
import { formatKind } from "../../core/object/kind.js";
import { kindOf, type MapName } from "../../core/object/object.js";
import { copies } from "../../core/plan/rules.js";
import type { KeyPlan } from "../../core/plan/types.js";
import { tablesReadBy } from "../../core/policy/dependencies.js";
import { policyId } from "../../core/policy/parse.js";
import { evaluated } from "../../core/policy/policy.js";
import type { Clock } from "../../core/time/clock.js";
import { type Change, EVENT_TYPES } from "../events/schema.js";
import type { View } from "../read/cluster.js";
import type { Decision } from "../reconcile/target.js";
import { cutListed, cutSource, cutTarget, type Scope } from "./cut.js";
import { BATCH_TYPE, DECISION_TYPE } from "./format.js";
import { HOUR_MS } from "./layout.js";
import type {
  BatchRecord,
  DecisionRecord,
  RecordedEvent,
  RecordedPolicy,
  RecordedSource,
} from "./records.js";
import { redactKey, redactSpec, type Secrets, secretsOf, withoutQuote } from "./redact.js";
import { recordRow, sourceKey } from "./rows.js";

/** A long pass is cut into several batches of about this many characters. */
const CHUNK_SIZE = 2 ** 20;
const MAX_ERROR_LENGTH = 1024;

/** A batch line and its decisions, all of one hour. */
export interface Chunk {
  readonly cluster: string;
  readonly first: number;
  readonly last: number;
  readonly lines: readonly string[];
}

/** Neither call throws or waits. */
export interface ArchiveSink {
  add(chunk: Chunk): void;
  /** Something could not be recorded. */
  fail(error: unknown): void;
}

export interface PassFacts {
  readonly cluster: string;
  readonly namespace: string | undefined;
  readonly events: readonly { readonly id: string; readonly change: Change }[];
  readonly view: Pick<View, "installation" | "manifests" | "policies" | "now">;
}

/** Never throws. */
export interface Recorder {
  add(decision: Decision): void;
  finish(): void;
}

/** Without its cursor, which holds a continue token. */
function recordEvent({ id, change }: PassFacts["events"][number]): RecordedEvent {
  const { namespace, kind, name, cause, node }: RecordedEvent["data"] = change;
  return { id, type: EVENT_TYPES[change.scope], data: { namespace, kind, name, cause, node } };
}

function recordPolicies({ manifests, policies }: PassFacts["view"], { secrets }: Scope): RecordedPolicy[] {
  const inForce = new Map(policies.map((policy) => [policy.id, policy]));
  return manifests.flatMap((manifest) => {
    const policy = inForce.get(policyId(manifest));
    if (policy === undefined) return [];
    const { name, generation } = manifest.metadata;
    const problems = policy.valid
      ? undefined
      : policy.problems.map((problem) => withoutQuote(problem, secrets));
    return {
      name,
      namespace: policy.namespace,
      generation,
      spec: redactSpec(manifest.spec, secrets),
      problems,
      held: policy.valid || !policy.held ? undefined : true,
    };
  });
}

/** Undefined for a row that a redacted key may have looked up: its key and its value are both secret. */
function recordSource({ verb, query, answer }: Read, scope: Scope): RecordedSource | undefined {
  if (verb === "row") {
    const secret = tablesReadBy(scope.policies).some(
      ({ name, derive }) => name === query.name && scope.secrets.key(derive.map, derive.key),
    );
    return secret ? undefined : recordRow(query, answer);
  }
  if (answer.state === "Unknown") return { query, error: answer.message };
  if (answer.state === "Absent") return { query, objects: [] };
  return {
    query,
    objects: verb === "get" ? [cutSource(answer.value, query, scope)] : answer.value.map(cutListed),
  };
}

function isComputedSecret({ policy, map, key, source = "expression" }: KeyPlan, scope: Scope): boolean {
  if (scope.secrets.copies.size === 0 || source !== "expression") return false;
  const rules = scope.policies.find(({ id }) => id === policy)?.copies ?? [];
  return rules.some(
    (rule) => rule.map === map && scope.secrets.copies.has(rule) && copies(rule, key, scope.settings),
  );
}

function unquoted<T extends { readonly detail?: string }>(finding: T, secrets: Secrets): T {
  return finding.detail === undefined
    ? finding
    : { ...finding, detail: withoutQuote(finding.detail, secrets) };
}

/** Values that are not written have no limit, and hundreds of keys can want the same long one. */
function withoutExcess(keys: readonly KeyPlan[]): KeyPlan[] {
  let left = ANNOTATION_LIMIT;
  return keys.map((key) => {
    if (key.wanted === undefined || key.wanted === key.new) return key;
    if (key.wanted.length > left) return { ...key, wanted: UNRECORDED };
    left -= key.wanted.length;
    return key;
  });
}

function writersOf({ object, plan }: Decision): DecisionRecord["data"]["writers"] {
  const writers = plan.keys.flatMap(({ map, key, old, reason }) => {
    if (old === undefined || reason === "InSync") return [];
    const managers = holdersOf(object, map, key);
    return managers.length > 0 ? { map, key, managers } : [];
  });
  return writers.length > 0 ? writers : undefined;
}

function recordDecision(decision: Decision, scope: Scope): Omit<DecisionRecord["data"], "batch"> {
  const { object, plan, rejections = [], outcome, error } = decision;
  const { secrets } = scope;
  // Once its rule is gone, nothing says whether an annotation was derived from a secret.
  const orphans = plan.keys.filter(
    ({ map, wanted }) => secrets.globs.length > 0 && map === "annotations" && wanted === undefined,
  );
  const unnamed = [...orphans, ...plan.keys.filter((key) => isComputedSecret(key, scope))];
  const isSecret = (map: MapName, key: string): boolean =>
    secrets.key(map, key) || unnamed.some((each) => each.map === map && each.key === key);
  // A refusal can quote any value of the object, in any escaping, so it is left out whole.
  const risky =
    plan.keys.some(({ map, key }) => isSecret(map, key)) ||
    Object.keys(object.metadata.annotations ?? {}).some((key) => anyGlobMatches(secrets.globs, key));
  const quote = (text: string): string => (risky ? UNRECORDED : text.slice(0, MAX_ERROR_LENGTH));
  const keys = withoutExcess(plan.keys).map((key): KeyPlan => {
    const safe = isSecret(key.map, key.key) ? redactKey(key) : key;
    return key.reason === "Rejected" || key.reason === "Mutated"
      ? { ...safe, detail: quote(key.detail ?? "") }
      : unquoted(safe, secrets);
  });
  return {
    object: cutTarget(object, plan, scope, isSecret),
    rejections:
      rejections.length > 0
        ? rejections.map((each) => ({ ...each, message: quote(each.message) }))
        : undefined,
    writers: writersOf(decision),
    plan: { keys, problems: plan.problems.map((each) => unquoted(each, secrets)), matched: plan.matched },
    outcome,
    error: error === undefined ? undefined : quote(messageOf(error)),
  };
}

interface Draft {
  readonly id: string;
  readonly first: number;
  last: number;
  size: number;
  readonly lines: string[];
  readonly sources: Map<string, RecordedSource>;
}

export function startRecording(facts: PassFacts, sink: ArchiveSink, clock: Clock): Recorder {
  const { cluster, namespace, events, view } = facts;
  const { settings, uninstalling } = view.installation;
  const valid = evaluated(view.policies);
  const scope: Scope = { policies: valid, settings, secrets: secretsOf(valid, settings) };
  // The sweep's own line is its cluster event. Below that, only attempts to write are news.
  const quiet = events.every(({ change }) => change.scope === "namespace" && change.cause === "sweep");
  let draft: Draft | undefined;
  let recorded = false;

  function envelope(id: string, time: number): Pick<BatchRecord, "specversion" | "id" | "source" | "time"> {
    return { specversion: "1.0", id, source: `/clusters/${cluster}`, time: new Date(time).toISOString() };
  }

  function open(now: number): Draft {
    recorded = true;
    const id = randomBytes(8).toString("hex");
    return { id, first: now, last: now, size: 0, lines: [], sources: new Map() };
  }

  function close(): void {
    if (draft === undefined) return;
    const { id, first, last, lines, sources } = draft;
    draft = undefined;
    const batch: BatchRecord = {
      ...envelope(id, first),
      type: BATCH_TYPE,
      data: {
        ...{ cluster, namespace, events: events.map(recordEvent), settings },
        // A window may have opened or closed between the plan and its record.
        plannedAt: valid.some(({ active }) => active) ? new Date(view.now).toISOString() : undefined,
        uninstalling: uninstalling || undefined,
        policies: lines.length > 0 ? recordPolicies(view, scope) : [],
        sources: [...sources.values()],
      },
    };
    sink.add({ cluster, first, last, lines: [JSON.stringify(batch), ...lines] });
  }

  function add(decision: Decision): void {
    if (quiet && decision.plan.patch === undefined) return;
    const now = clock.now();
    if (draft && (draft.size > CHUNK_SIZE || Math.floor(now / HOUR_MS) !== Math.floor(draft.first / HOUR_MS)))
      close();
    draft ??= open(now);
    for (const read of decision.reads ?? []) {
      const key = sourceKey(read.query);
      const source = draft.sources.has(key) ? undefined : recordSource(read, scope);
      if (source === undefined) continue;
      draft.sources.set(key, source);
      draft.size += JSON.stringify(source).length;
    }
    // The clock may step back, and a file's name must cover its records.
    draft.last = Math.max(draft.last, now);
    const record: DecisionRecord = Object.assign(
      envelope(`${draft.id}.${draft.lines.length + 1}`, draft.last),
      {
        type: DECISION_TYPE,
        subject: `${formatKind(kindOf(decision.object))}/${decision.object.metadata.name}`,
        data: { batch: draft.id, ...recordDecision(decision, scope) },
      },
    );
    const line = JSON.stringify(record);
    draft.lines.push(line);
    draft.size += line.length;
  }

  function safely(work: () => void): void {
    try {
      work();
    } catch (error) {
      sink.fail(error);
    }
  }

  return {
    add: (decision) => safely(() => add(decision)),
    finish: () =>
      safely(() => {
        if (!recorded && !quiet) draft = open(clock.now());
        close();
      }),
  };
}
