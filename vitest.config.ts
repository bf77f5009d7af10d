import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { OLDEST } from "./test/support/oldest.js";

type Options = TestProjectInlineConfiguration["test"];

/** Each suite is the folder of its name, unless it says otherwise. docs/internals/sandbox.md lists what each needs. */
function suite(name: string, options: Options = {}): TestProjectInlineConfiguration {
  return { extends: true, test: { name, include: [`test/${name}/**/*.test.ts`], ...options } };
}

/** For suites that run the built CLI and other programs. */
const BUILT: Options = { globalSetup: ["test/support/provision.ts"] };

/**
 * Vitest runs suites by name and small files last, which would leave a long file alone at the end. The fault test also
 * needs the most CPU, so it runs beside files that mostly wait.
 */
const FIRST = [/slow\/chaos\./, /slow\/(brakes|standby)\./, /test\/slow\//];

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const usual = await super.sort(files);
    const first = FIRST.flatMap((pattern) => usual.filter(({ moduleId }) => pattern.test(moduleId)));
    return [...new Set([...first, ...usual])];
  }
}

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: "true", AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true" },
    testTimeout: 60_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 30_000, interval: 50 } },
    projects: [
      suite("unit", { isolate: false, setupFiles: ["test/support/unstub.ts"] }),
      suite("property", { testTimeout: 300_000 }),
      ...["e2e", "compat", "slow", "aws", "tools", "browser", "image"].map((name) => suite(name, BUILT)),
      suite("oldest", {
        ...BUILT,
        include: ["test/oldest/*.test.ts", "test/e2e/{chart,cli,expressions,guest}.test.ts"],
        env: OLDEST,
      }),
    ],
    sequence: { sequencer: SlowFirst },
    // Each end-to-end file runs a control plane of its own. On two cores, a third starves the fault test.
    maxWorkers: 2,
  },
});
