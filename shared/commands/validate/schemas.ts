// The schemas for files. Those for stored objects leave `metadata` to the API server, which has checked it.
import * as z from "zod";
import { NAMESPACE_PATTERN, OBJECT_NAME_PATTERN } from "../../core/object/syntax.js";
import { annotationKey, labelKey, labelValue } from "../../core/policy/fields.js";
import { INSTALLATION_NAME, installationSchema } from "../../core/policy/installation.js";
import { clusterMetadataPolicySchema, metadataPolicySchema } from "../../core/policy/schema.js";

const DNS_LABEL = NAMESPACE_PATTERN.source.slice(1, -1);
const ENDS = "with a letter or digit at each end";

/** What `kubectl get` prints besides what a person wrote. */
const SERVER_FIELDS = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];

const anything = z.unknown().optional();

const metadata = z.strictObject({
  name: z
    .string()
    .max(253)
    .regex(OBJECT_NAME_PATTERN, `not a valid name: use lower-case letters, digits, '-' or '.', ${ENDS}`),
  namespace: z
    .string()
    .max(63)
    .regex(
      new RegExp(`^(${DNS_LABEL})?$`),
      `not a valid namespace: use lower-case letters, digits or '-', ${ENDS}`,
    )
    .nullish(),
  labels: z.record(labelKey, labelValue).nullish(),
  annotations: z.record(annotationKey, z.string()).nullish(),
  ...Object.fromEntries(
    ["generateName", "finalizers", "ownerReferences", ...SERVER_FIELDS].map((name) => [name, anything]),
  ),
});

/** The API server ignores the status of what is applied. */
const saved = { metadata, status: anything };

export const SAVED_POLICY = {
  ClusterMetadataPolicy: clusterMetadataPolicySchema.extend(saved),
  MetadataPolicy: metadataPolicySchema.extend(saved),
};

export const SAVED_INSTALLATION = installationSchema.extend({
  ...saved,
  metadata: metadata.extend({ name: z.literal(INSTALLATION_NAME) }),
});
