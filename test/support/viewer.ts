import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Browser, Page } from "playwright-core";
import { spawnSegflow } from "./cli.ts";

/** Starts `segflow view` in `cwd`, and waits until it prints its address. */
export async function startViewer(cwd: string, ...args: string[]) {
  const server = spawnSegflow(cwd, "view", "--no-open", "--workers", "1", ...args);
  const earlyExit = server.then(({ stderr }) => Promise.reject(new Error(`segflow view exited: ${stderr}`)));
  const [url]: string[] = await Promise.race([once(createInterface(server.stdout), "line"), earlyExit]);
  return {
    url,
    pid: server.pid as number,
    /** Stops the server, and returns its exit status and its output. */
    stop() {
      server.kill();
      return server;
    },
  };
}

/** Waits until the page has loaded and drawn everything that its state calls for. */
export async function waitUntilDrawn(page: Page): Promise<void> {
  await page.evaluate(async () => {
    for (let idleFrameCount = 0; idleFrameCount < 2;) {
      await new Promise(requestAnimationFrame);
      const isIdle = document.querySelector("[role=status]")?.getAttribute("aria-busy") === "false";
      idleFrameCount = isIdle ? idleFrameCount + 1 : 0;
      // Requesting every frame would itself keep the browser busy.
      if (!isIdle) await new Promise((resolve) => setTimeout(resolve, 50));
    }
  });
}

/** Opens the viewer's page. `problems` collects uncaught errors, policy violations and requests to other origins. */
export async function openViewerPage(browser: Browser, url: string, viewport = { width: 1440, height: 900 }) {
  const page = await browser.newPage({ viewport });
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(`request ${request.url()}`));
  await page.goto(url);
  return { page, problems };
}

/** Drags the mouse through `points`, which are in the page's CSS pixels. */
export async function dragMouse(page: Page, points: readonly (readonly number[])[]): Promise<void> {
  for (const [index, [x, y]] of points.entries()) {
    await page.mouse.move(x, y);
    if (index === 0) await page.mouse.down();
  }
  await page.mouse.up();
}
