import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { execute, ROOT } from "../../support/cli.js";

const [, buildStage = "", finalStage = ""] = readFileSync(`${ROOT}infra/Dockerfile`, "utf8").split(/^FROM /m);

/** Follows the build stage's COPY and RUN lines, with this checkout's packages in place of `npm ci`. */
async function replayBuild(cwd: string) {
  const admitted = readFileSync(`${ROOT}.dockerignore`, "utf8").split("\n");
  for (const [, instruction, rest = ""] of buildStage.matchAll(/^(COPY|RUN) (.*)$/gm)) {
    if (instruction === "COPY") {
      const sources = rest.split(" ");
      const target = join(cwd, sources.pop() ?? "");
      for (const source of sources) {
        expect(admitted).toContain(`!${source}`);
        const destination = statSync(ROOT + source).isDirectory() ? target : join(target, basename(source));
        cpSync(ROOT + source, destination, { recursive: true });
      }
    } else if (rest.startsWith("npm ci")) {
      symlinkSync(`${ROOT}node_modules`, join(cwd, "node_modules"));
    } else {
      const env = { HOME: cwd, npm_config_update_notifier: "false" };
      const { code, stdout, stderr } = await execute("sh", ["-c", rest], { cwd, env });
      expect(code, stdout + stderr).toBe(0);
    }
  }
}

test("the image's files run with nothing else beside them", async () => {
  const dir = mkdtempSync(join(tmpdir(), "podmark-image-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const [src, app] = [join(dir, "src"), join(dir, "app")];
  mkdirSync(src);
  await replayBuild(src);
  expect(finalStage).toContain("COPY --from=build /src/out /app");
  cpSync(join(src, "out"), app, { recursive: true });
  rmSync(src, { recursive: true });
  expect(readdirSync(app).sort()).toEqual(["chunks", "package.json", "podmark.js"]);

  // Only a command whose chunks all loaded gets as far as looking for its kubeconfig.
  const watch = ["watch", "--queue-url", "http://127.0.0.1:1/111122223333/podmark.fifo", "--cluster", "test"];
  for (const command of [["run"], watch]) {
    const args = [join(app, "podmark.js"), ...command, "--kubeconfig", "absent.yaml"];
    const env = { AWS_EC2_METADATA_DISABLED: "true", AWS_REGION: "eu-west-1" };
    expect(await execute(process.execPath, args, { cwd: app, env })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("absent.yaml"),
    });
  }
});

test("the image's user is a number, and not root", () => {
  expect(finalStage).toMatch(/^USER [1-9]\d*:[1-9]\d*$/m);
});
