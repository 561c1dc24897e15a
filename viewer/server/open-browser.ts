import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: "open", win32: "explorer" };

export const hasDesktop = () =>
  process.platform in OPENERS || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);

/**
 * Opens `url` in the default browser. The browser receives a private file that redirects to `url`, because other users
 * can read a process's arguments, and `url` contains the token.
 */
export function openBrowser(url: string): void {
  const directory = mkdtempSync(join(tmpdir(), "segflow-view-"));
  process.on("exit", () => rmSync(directory, { recursive: true, force: true }));
  const path = join(directory, "open.html");
  writeFileSync(path, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}">`, { mode: 0o600 });
  spawn(OPENERS[process.platform] ?? "xdg-open", [path], { stdio: "ignore", detached: true })
    .on("error", () => console.error("No browser could be started. Open the address above."))
    .unref();
}
