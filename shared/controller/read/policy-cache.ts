import type { KubeObject } from "../../core/object/object.js";
import type { Installation } from "../../core/policy/installation.js";
import { policiesInForce } from "../../core/policy/parse.js";
import type { Policy } from "../../core/policy/policy.js";

/** Takes manifests as the API server has just given them, and no drafts. */
export type PolicyCache = (manifests: readonly KubeObject[], installation: Installation) => Policy[];

/** `policiesInForce`, which parses only the versions that its last call did not have. */
export function createPolicyCache(): PolicyCache {
  let known = new Map<string, Policy[]>();
  let parsedUnder = "";
  return (manifests, installation) => {
    const settings = JSON.stringify([installation.settings, installation.uninstalling]);
    const before = settings === parsedUnder ? known : undefined;
    [known, parsedUnder] = [new Map(), settings];
    return manifests.flatMap((manifest) => {
      const version = `${manifest.metadata.uid}/${manifest.metadata.resourceVersion}`;
      const parsed = before?.get(version) ?? policiesInForce([manifest], installation);
      known.set(version, parsed);
      return parsed;
    });
  };
}
