import type { RequestOptions } from "node:https";
import { resolve } from "node:path";
import { createSecureContext } from "node:tls";
import type { Clock } from "../clock.js";
import { messageOf, UserError } from "../errors.js";
import { isRecord } from "../object/object.js";
import {
  type ClientCertificate,
  type Credential,
  type Credentials,
  cachedCredentials,
} from "./credentials.js";
import { type PluginContext, runPlugin } from "./exec-plugin.js";
import { checkToken, readToken, rereadCredentials } from "./files.js";
import { type Entry, readPem, type UserConfig } from "./kubeconfig-file.js";

/** The credentials of a kubeconfig's user. As in kubectl, one that is written out beats a plugin. */
export function userCredentials(user: Entry<UserConfig>, context: PluginContext): Credentials {
  const { exec, "auth-provider": provider } = user.config;
  const read = (): Credential => ({
    token: tokenOf(user),
    certificate: certificateOf(user),
    headers: headersOf(user),
  });
  // Read now, so that a broken entry is reported before any request.
  const written = read();
  if (written.token === undefined && user.config.username === undefined) {
    if (provider) return providerCredentials(user, provider, written, context.clock);
    if (exec && written.certificate === undefined) {
      return cachedCredentials(async (signal) => {
        const issued = await runPlugin({ ...user, config: exec }, context, signal);
        return { ...issued, credential: { ...written, ...issued.credential } };
      }, context.clock);
    }
  }
  return rereadCredentials(read, context.clock);
}

function tokenOf({
  config: { token, tokenFile },
  subject,
  directory,
}: Entry<UserConfig>): string | undefined {
  if (tokenFile !== undefined) {
    try {
      return readToken(resolve(directory, tokenFile), `tokenFile of ${subject}`);
    } catch (error) {
      if (token === undefined) throw error;
    }
  }
  return token === undefined ? undefined : checkToken(token, `The token of ${subject}`);
}

function certificateOf(user: Entry<UserConfig>): ClientCertificate | undefined {
  const cert = readPem(user, "client-certificate");
  if (cert === undefined) return undefined;
  const key = readPem(user, "client-key");
  if (key === undefined)
    throw new UserError(`The ${user.subject} has a client-certificate only. Add its client-key`);
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw new UserError(
      `The client certificate of ${user.subject} cannot be used: ${messageOf(error)}. Check that the key is its own`,
    );
  }
  return { cert, key };
}

function headersOf({ config, subject }: Entry<UserConfig>): Credential["headers"] {
  const headers: Record<string, string | readonly string[]> = {};
  if (config["as-uid"] !== undefined) headers["impersonate-uid"] = config["as-uid"];
  if (config["as-groups"]?.length) headers["impersonate-group"] = config["as-groups"];
  for (const [key, values] of Object.entries(config["as-user-extra"] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  }
  if (config.as !== undefined) headers["impersonate-user"] = config.as;
  else if (Object.keys(headers).length > 0) {
    throw new UserError(`The ${subject} impersonates groups or attributes, but no user. Add "as"`);
  }
  if (config.username !== undefined) {
    headers.authorization = `Basic ${Buffer.from(`${config.username}:${config.password ?? ""}`).toString("base64")}`;
  }
  return headers;
}

/** An `auth-provider`, such as `oidc`, is left to the client library, which loads only then: it is slow to import. */
function providerCredentials(
  { subject }: Entry<UserConfig>,
  authProvider: NonNullable<UserConfig["auth-provider"]>,
  written: Credential,
  clock: Clock,
): Credentials {
  const problem = (cause: string): UserError =>
    new UserError(
      `The auth-provider "${authProvider.name}" of ${subject} gave no token${cause}. ` +
        "Log in again, or switch to an exec plugin",
    );
  return cachedCredentials(async () => {
    const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
    const library = new KubeConfig();
    // The library keeps refreshed tokens in `authProvider`, so they carry over to the next call.
    library.loadFromClusterAndUser(
      { name: "cluster", server: "https://unused.invalid", skipTLSVerify: false },
      { name: "user", authProvider },
    );
    const options: RequestOptions = {};
    await library.applyToHTTPSOptions(options).catch((error: unknown) => {
      // A parser's message quotes what it read, which here is a token.
      throw problem(error instanceof SyntaxError ? "" : `: ${messageOf(error)}`);
    });
    const header = isRecord(options.headers) ? options.headers.Authorization : undefined;
    if (typeof header !== "string") throw problem("");
    return {
      credential: { ...written, token: header.replace(/^Bearer /, "") },
      renewAt: clock.now() + 60_000,
    };
  }, clock);
}
