import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Clock, systemClock } from "../clock.js";
import { UserError } from "../errors.js";
import { type ClusterAccess, type Endpoint, fixedCredentials } from "./credentials.js";
import { inClusterAccess, SERVICE_ACCOUNT_DIRECTORY } from "./in-cluster.js";
import { type ClusterConfig, type Entry, readKubeconfig, readPem } from "./kubeconfig-file.js";
import { userCredentials } from "./kubeconfig-user.js";
import { checkProxy, type Env, proxyFromEnv } from "./proxy.js";

export interface AccessOptions {
  /** The `--kubeconfig` flag. */
  readonly kubeconfig?: string;
  readonly context?: string;
  /** Also the environment of credential plugins. */
  readonly env: Env;
  readonly clock?: Clock;
  readonly serviceAccountDirectory?: string;
}

export interface LoadedAccess extends ClusterAccess {
  /** Not set inside a cluster. */
  readonly context?: string;
  readonly namespace?: string;
}

/** Finds the cluster as kubectl does: the flag, `$KUBECONFIG`, `~/.kube/config`, then the Pod's own account. */
export function loadAccess(options: AccessOptions): LoadedAccess {
  const { kubeconfig, context, env, clock = systemClock } = options;
  if (kubeconfig) return fromFiles([kubeconfig], options, clock);
  if (env.KUBECONFIG) {
    const paths = [...new Set(env.KUBECONFIG.split(delimiter))].filter((path) => existsSync(path));
    if (paths.length > 0) return fromFiles(paths, options, clock);
    // Going on to the default could reach a cluster that the user did not mean.
    throw new UserError(
      `Found no kubeconfig: no file in $KUBECONFIG (${env.KUBECONFIG}) exists. Correct it, or pass --kubeconfig`,
    );
  }
  const home = env.HOME || env.USERPROFILE;
  const usual = home ? join(home, ".kube", "config") : undefined;
  if (usual && existsSync(usual)) return fromFiles([usual], options, clock);
  const directory = options.serviceAccountDirectory ?? SERVICE_ACCOUNT_DIRECTORY;
  const inCluster = context ? undefined : inClusterAccess(env, directory, clock);
  if (inCluster) return inCluster;
  throw new UserError(
    `Found no kubeconfig${context ? ` for the context "${context}"` : ""}: $KUBECONFIG is not set and ` +
      `${usual ?? "~/.kube/config"} does not exist. Pass --kubeconfig, or run in a Pod with a service account token`,
  );
}

function fromFiles(
  paths: readonly string[],
  { context: wanted, env }: AccessOptions,
  clock: Clock,
): LoadedAccess {
  const config = readKubeconfig(paths);
  const source = `The kubeconfig ${paths.join(delimiter)}`;
  const choose =
    config.contextNames.length > 0
      ? `Pass --context with one of: ${config.contextNames.join(", ")}`
      : "It defines no contexts: pass another file with --kubeconfig";
  const name = wanted || config.currentContext;
  if (name === undefined) throw new UserError(`${source} has no current context. ${choose}`);
  const context = config.context(name);
  if (context === undefined) throw new UserError(`${source} has no context "${name}". ${choose}`);

  const undefinedEntry = (sort: string, entry: string): UserError =>
    new UserError(
      `The ${context.subject} names the ${sort} "${entry}", which is not defined. Add it, or pass --context`,
    );
  const { cluster: clusterName = "", user: userName, namespace } = context.config;
  const cluster = config.cluster(clusterName);
  if (cluster === undefined) throw undefinedEntry("cluster", clusterName);
  const user = userName === undefined ? undefined : config.user(userName);
  if (userName !== undefined && user === undefined) throw undefinedEntry("user", userName);

  const endpoint = endpointOf(cluster, env);
  const extension = cluster.config.extensions?.find(
    (entry) => entry.name === "client.authentication.k8s.io/exec",
  );
  const credentials = user
    ? userCredentials(user, { endpoint, extension: extension?.extension, env, clock })
    : fixedCredentials({});
  return { endpoint, credentials, context: name, namespace };
}

function endpointOf(cluster: Entry<ClusterConfig>, env: Env): Endpoint {
  const { config, subject } = cluster;
  const written = config.server ?? "";
  const server = written.includes("://") ? written : `https://${written}`;
  if (!URL.canParse(server) || !/^https?:/i.test(server)) {
    throw new UserError(`The ${subject} has no valid server. Give a URL such as https://example.com:6443`);
  }
  const ca = readPem(cluster, "certificate-authority");
  const insecure = config["insecure-skip-tls-verify"];
  if (insecure && ca !== undefined) {
    throw new UserError(
      `The ${subject} has both a certificate-authority and insecure-skip-tls-verify. Remove one`,
    );
  }
  const proxy = config["proxy-url"];
  return {
    server,
    ca,
    insecure,
    tlsServerName: config["tls-server-name"],
    proxy: proxy ? checkProxy(proxy, `The proxy-url of ${subject}`) : proxyFromEnv(new URL(server), env),
    disableCompression: config["disable-compression"],
  };
}
