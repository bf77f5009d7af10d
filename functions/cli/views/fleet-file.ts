import type { StringMap } from "../../../shared/core/object/object.js";
import { plural } from "../../../shared/core/words.js";
import type { FleetEntry } from "../../../shared/files/fleet/schema.js";
import { type Line, table } from "../output.js";

export function formatLabels(labels: StringMap): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return pairs.join(",") || "-";
}

export function entryLines(entries: readonly FleetEntry[]): Line[] {
  const rows = entries.map(({ name, wave, labels, context, eks, gke, aks, webIdentity }) => {
    const ways = [
      context && `context ${context}`,
      eks && `EKS ${eks.name} in ${eks.region}`,
      gke && `GKE ${gke.server}`,
      aks && `AKS ${aks.server}`,
      webIdentity?.server,
    ];
    return [name, String(wave ?? "-"), formatLabels(labels), ways.filter(Boolean).join(", ")];
  });
  const listing =
    rows.length > 0 ? [...table([["CLUSTER", "WAVE", "LABELS", "REACHED BY"], ...rows]), ""] : [];
  return [...listing, `${plural(entries.length, "cluster")}, no problems.`];
}
