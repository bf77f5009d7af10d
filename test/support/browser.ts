import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

/** The machine's own Chromium: playwright-core downloads none. */
export function launchBrowser(): Promise<Browser> {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((dir) => NAMES.map((name) => join(dir, name)));
  const executablePath = process.env.PODMARK_CHROMIUM || onPath.find(existsSync);
  if (!executablePath)
    throw new Error("Chromium is not on PATH. Install it, or name it in PODMARK_CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
