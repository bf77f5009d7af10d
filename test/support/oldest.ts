/** Chooses the oldest Kubernetes and Helm that podmark supports. */
export const OLDEST = { PODMARK_SANDBOX_KUBERNETES: "1.30", PODMARK_SANDBOX_HELM: "3" };
