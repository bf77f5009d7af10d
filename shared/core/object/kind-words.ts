// kubectl's words for a kind, where there is no API server to ask.

import { own } from "./object.js";

const SHORT_NAMES: Readonly<Record<string, string>> = {
  Pod: "po",
  Deployment: "deploy",
  ReplicaSet: "rs",
  StatefulSet: "sts",
  DaemonSet: "ds",
  CronJob: "cj",
  ReplicationController: "rc",
  Service: "svc",
  ConfigMap: "cm",
  PersistentVolumeClaim: "pvc",
  PersistentVolume: "pv",
  Namespace: "ns",
  Node: "no",
};

export function shortNameOf(kind: string): string | undefined {
  return own(SHORT_NAMES, kind);
}

/** Whether a word is the kind's name, plural or short name, in any case. Neither has a group. */
export function isWordFor(word: string, kind: string): boolean {
  const singular = kind.toLowerCase();
  const plurals = [`${singular}s`, `${singular}es`, singular.replace(/y$/, "ies")];
  return [singular, ...plurals, shortNameOf(kind)].includes(word.toLowerCase());
}
