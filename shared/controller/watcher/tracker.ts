import { goesByParent } from "../../core/admission/controllers.js";
import { isPodmark } from "../../core/ledger/ownership.js";
import { formatKind, kindMatches, NAMESPACE, NODE, POD, type Resource } from "../../core/object/kind.js";
import { type KubeObject, kindOf } from "../../core/object/object.js";
import { readableOwner } from "../../core/plan/inputs.js";
import type { ReflectorEvent } from "../../kube/reflector.js";
import type { Change } from "../events/schema.js";
import { fingerprint, hashOf, reachOf } from "./fingerprint.js";
import type { KindInterest } from "./interest.js";
import { createStore, type Tracked } from "./store.js";
import type { Throttle } from "./throttle.js";

export type Listener = (event: ReflectorEvent) => void;

export interface TrackerContext {
  readonly throttle: Throttle;
  /** The current interest in this kind. */
  interest(): KindInterest;
  /** Gives an object with its whole ledger in the annotation. */
  attach(object: KubeObject): KubeObject;
  /** Called with the kind of each owner that an object names. */
  noteOwner(kind: string): void;
  /** Called for a change that needs no reconciling, but can alter a policy's counts. */
  requestStatus(namespace: string | undefined): void;
  /** Whether a scan of this namespace is about to be asked for anyway. */
  isCovered(namespace: string | undefined): boolean;
  /** Called with the number of objects tracked. */
  onCount(objects: number): void;
}

function targetChange(resource: Resource, { metadata }: KubeObject): Change {
  return { scope: "target", namespace: metadata.namespace, kind: formatKind(resource), name: metadata.name };
}

/** The namespace whose plans can depend on an object. Undefined: any. */
function homeOf(resource: Resource, { metadata }: KubeObject): string | undefined {
  return kindMatches(NAMESPACE, resource) ? metadata.name : metadata.namespace;
}

function wideChange(namespace: string | undefined, cause: string, node?: string): Change {
  return namespace === undefined
    ? { scope: "cluster", cause, node }
    : { scope: "namespace", namespace, cause };
}

/**
 * Turns the watch of one kind into changes. A deletion needs no reconciling: a target that is gone needs
 * nothing, and a source that is gone freezes its keys, which takes no write.
 */
export function trackKind(
  resource: Resource,
  { throttle, interest, attach, noteOwner, requestStatus, isCovered, onCount }: TrackerContext,
): Listener {
  const kind = formatKind(resource);
  const objects = createStore();
  /** The namespaces in which a list found something that the watch had not shown. */
  const missed = new Set<string | undefined>();

  const readersOf = (object: KubeObject): string | undefined =>
    interest().isShared ? undefined : homeOf(resource, object);

  const interestIn = (object: KubeObject): KindInterest => interest().at(homeOf(resource, object));

  function track(object: KubeObject): [before: Tracked | undefined, after: Tracked] {
    const { uid = "", resourceVersion = "" } = object.metadata;
    const owner = readableOwner(object);
    if (owner !== undefined) noteOwner(formatKind(kindOf(owner)));
    const { theirs, ours, intact, spec, read } = fingerprint(object, interestIn(object));
    const version = read === 0 || kindMatches(POD, resource) ? 0 : hashOf(resourceVersion);
    return objects.update(uid, (before) => {
      const same = before?.theirs === theirs && before.ours === ours;
      const mayWithdraw = same ? before.mayWithdraw : intact && before?.ours === ours;
      return { theirs, ours, intact, spec, read, version, mayWithdraw };
    });
  }

  /** A Namespace is a source within itself, but as a target it is cluster-scoped. */
  function scopesOf(object: KubeObject): (string | undefined)[] {
    const home = readersOf(object);
    return home !== object.metadata.namespace && interest().isTarget ? [home, undefined] : [home];
  }

  function prune(): void {
    const known = objects.size();
    objects.prune();
    if (objects.size() < known) requestStatus(undefined);
  }

  function listed(object: KubeObject): void {
    const [before, after] = track(object);
    // A source may have gone from A to B and back while a handler read B.
    const same =
      before?.theirs === after.theirs &&
      before.ours === after.ours &&
      before.spec === after.spec &&
      before.version === after.version;
    if (!same) for (const scope of scopesOf(object)) missed.add(scope);
  }

  function refreshRules(object: KubeObject, edited: boolean): void {
    const { namespace, uid, managedFields } = object.metadata;
    if (namespace === undefined || !interest().shapesRules(namespace, edited) || goesByParent(object)) return;
    const ours = managedFields?.every(isPodmark) ?? false;
    if (edited && ours) requestStatus(namespace);
    else throttle.submit(`rules/${uid}`, { scope: "admission", namespace, kind });
  }

  function changed(object: KubeObject): void {
    const { uid, name } = object.metadata;
    const [before, after] = track(object);
    const { itself, dependents, undone } = reachOf(before, after, object, interestIn(object));
    if (before !== undefined && before.ours !== after.ours) requestStatus(object.metadata.namespace);
    if (before === undefined || before.spec !== after.spec) refreshRules(object, before !== undefined);
    // When someone's edit makes a policy stop applying, podmark removes its own keys. That is no undo.
    const withdrawn = before?.mayWithdraw && after.ours === 0;
    if (itself) throttle.submit(`target/${uid}`, targetChange(resource, object), undone && !withdrawn);
    if (dependents) {
      const node = kindMatches(NODE, resource) && !interest().isShared ? name : undefined;
      throttle.submit(`source/${uid}`, wideChange(readersOf(object), `${kind}/${name}`, node));
    }
  }

  return (event) => {
    switch (event.type) {
      case "listing":
        objects.markStale();
        break;
      case "page":
        for (const object of event.items) listed(attach(object));
        break;
      case "listed":
        prune();
        for (const namespace of missed)
          if (!isCovered(namespace)) throttle.submit(`list/${namespace}`, wideChange(namespace, "resync"));
        missed.clear();
        break;
      case "added":
      case "modified":
        changed(attach(event.object));
        break;
      case "deleted":
        refreshRules(event.object, false);
        objects.delete(event.object.metadata.uid ?? "");
        for (const scope of scopesOf(event.object)) requestStatus(scope);
        break;
    }
    onCount(objects.size());
  };
}

/** Metadata does not show a Pod's Node, but a Pod enters a `spec.nodeName!=` watch when it gets one. */
export function trackScheduling({ throttle, interest, isCovered }: TrackerContext): Listener {
  return (event) => {
    if (event.type === "listed" && !isCovered(undefined))
      throttle.submit("list/:scheduled", wideChange(undefined, "resync"));
    if (event.type !== "added") return;
    const { object } = event;
    if (reachOf(undefined, fingerprint(object, interest()), object, interest()).itself) {
      throttle.submit(`target/${object.metadata.uid}`, targetChange(POD, object));
    }
  };
}
