// Admission sees only a Pod and its direct owner, so the rest is planned beforehand, on a Pod built for each controller.

import { type Answer, type Reader, wholeField } from "../input/reader.js";
import type { FieldPath } from "../object/field-path.js";
import { apiVersionOf, formatKind, JOB, POD, REPLICA_SET } from "../object/kind.js";
import { isKind, type KubeObject, type OwnerReference } from "../object/object.js";
import { selectedKeys } from "../object/selector.js";
import { type Inputs, inputsOf } from "../plan/inputs.js";
import { keyAt } from "../policy/dependencies.js";
import { type BuiltPod, buildPod, controllerSpec, NOT_CREATED, withBuiltPod } from "../template/pod.js";

export interface FuturePod {
  readonly inputs: Inputs;
  /** Whether setting this label could move the Pod across a controller's selector. */
  isRisky(label: string): boolean;
}

/**
 * The rules outlast edits of the template, so they rely only on what admission can check, which is the Pod's labels,
 * and on the keys that a CronJob gives its Jobs.
 */
function inputsAtAdmission({ pod, link }: BuiltPod, reader: Reader): Inputs {
  function field(object: KubeObject, path: FieldPath): Answer<unknown> {
    if (object.metadata.uid === pod.metadata.uid)
      return keyAt(path)?.map === "labels" ? wholeField(pod, path) : NOT_CREATED;
    const isLink = link !== undefined && object.metadata.uid === link.metadata.uid;
    const readsKeys = path[0] === "metadata" && (path[1] === "labels" || path[1] === "annotations");
    return isLink && !(isKind(JOB, link) && readsKeys) ? NOT_CREATED : reader.field(object, path);
  }
  return inputsOf(pod, { ...reader, field });
}

function blankPod(namespace: string, ownerReferences?: OwnerReference[]): BuiltPod {
  return {
    pod: { apiVersion: POD.version, kind: POD.kind, metadata: { name: "", namespace, ownerReferences } },
  };
}

export function podOfController(controller: KubeObject, reader: Reader): FuturePod {
  const built = buildPod(controller);
  const keys = selectedKeys(controllerSpec(controller));
  return {
    inputs: inputsAtAdmission(built, withBuiltPod(reader, built)),
    isRisky: (label) => keys.includes(label),
  };
}

/** Any controller in the namespace might adopt it. Without `controllers`, they are not all known. */
export function barePod(
  namespace: string,
  controllers: readonly KubeObject[] | undefined,
  reader: Reader,
): FuturePod {
  const keys = new Set(controllers?.flatMap((controller) => selectedKeys(controller.spec)));
  return {
    inputs: inputsAtAdmission(blankPod(namespace), reader),
    isRisky: (label) => controllers === undefined || keys.has(label),
  };
}

/** Its controller's selector may forbid any label, and the controller would then make Pods for ever. */
export function podOfUnknownController(namespace: string, reader: Reader): FuturePod {
  const owner = {
    apiVersion: apiVersionOf(REPLICA_SET),
    kind: REPLICA_SET.kind,
    name: "",
    uid: "",
    controller: true,
  };
  const get: Reader["get"] = (query) =>
    query.kind === formatKind(REPLICA_SET) ? NOT_CREATED : reader.get(query);
  return { inputs: inputsAtAdmission(blankPod(namespace, [owner]), { ...reader, get }), isRisky: () => true };
}
