// The public library. Every name here is a promise to keep, so add sparingly.
export type { KubeObject } from "./object/object.js";
export { plan } from "./plan/plan.js";
export { sourcesFrom } from "./plan/snapshot.js";
export type { KeyPlan, Plan, Query, Reading, Reason, Sources } from "./plan/types.js";
export { type Settings, settingsSchema } from "./policy/installation.js";
export { parsePolicy } from "./policy/parse.js";
export type { Policy } from "./policy/policy.js";
export {
  type ClusterMetadataPolicy,
  clusterMetadataPolicySchema,
  type MetadataPolicy,
  metadataPolicySchema,
} from "./policy/schema.js";
export { type Classification, classifyTemplateChange, type PodTemplate } from "./template/classify.js";
