import { chromium } from "playwright-core";
import { findProgram } from "../../engine/plan/program-resolver.ts";

export function launchChromium() {
  const location = { source: "SEGFLOW_CHROMIUM", directory: process.cwd() };
  const executablePath = findProgram(process.env.SEGFLOW_CHROMIUM ?? "chromium", process.env.PATH ?? "", location);
  return chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });
}

/**
 * Opens `url` in offline Chromium. `problems` lists console errors, console warnings, dialogs and external requests.
 */
export async function inspectPageOffline(url: string) {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ offline: true });
    const problems: string[] = [];
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && problems.push(message.text()));
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("dialog", (dialog) => dialog.dismiss().then(() => problems.push(`dialog ${dialog.message()}`)));
    page.on(
      "request",
      (request) =>
        request.url() === url || request.url().startsWith("data:") || problems.push(`request ${request.url()}`),
    );
    await page.goto(url, { waitUntil: "networkidle" });
    return {
      problems,
      text: await page.locator("body").innerText(),
      figures: await page.locator("figure > svg").count(),
      elements: await page
        .locator("*")
        .evaluateAll((elements) => [...new Set(elements.map((element) => element.localName))]),
    };
  } finally {
    await browser.close();
  }
}
