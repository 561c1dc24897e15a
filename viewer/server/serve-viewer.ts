import { once } from "node:events";
import { availableParallelism, hostname } from "node:os";
import { Piscina } from "piscina";
import type { Catalog } from "../../engine/catalog/catalog.ts";
import { partitionAddressSpace, THREAD_RESOURCE_LIMITS } from "../../engine/common/address-space.ts";
import { formatPath } from "../../engine/common/diagnostics.ts";
import { InputError } from "../../engine/common/errors.ts";
import { replaceControlCharacters } from "../../engine/common/format.ts";
import { dispatchApiCall } from "./api.ts";
import { findRun, type RunSelection } from "./find-run.ts";
import { startHttpServer } from "./http-server.ts";
import { hasDesktop, openBrowser } from "./open-browser.ts";
import { ViewerSession } from "./viewer-session.ts";

const MAX_PIXEL_THREADS = 4;

interface ViewOptions extends RunSelection {
  readonly port?: number;
  readonly workers?: number;
  readonly open: boolean;
}

/** Implements `segflow view`. The promise resolves after a termination signal. */
export async function serveViewer(options: ViewOptions, catalog: Catalog): Promise<void> {
  const location = findRun(options);
  const pixelPool = new Piscina({
    filename: new URL("pixel-worker.js", import.meta.url).href,
    minThreads: 1,
    maxThreads: partitionAddressSpace(Math.min(MAX_PIXEL_THREADS, availableParallelism())),
    resourceLimits: THREAD_RESOURCE_LIMITS,
    idleTimeout: 60_000,
  });
  try {
    const session = new ViewerSession(location, catalog, options.workers, (request) =>
      // An error loses its class when it crosses threads.
      pixelPool.run(request).catch((error) => {
        throw new InputError(error.message);
      }),
    );
    const { server, url } = await startHttpServer(
      options.port ?? 0,
      new URL("viewer/", import.meta.url),
      (name, parameters) => dispatchApiCall(session, name, parameters),
    );
    const { record, outputDirectory } = location;
    console.error(
      replaceControlCharacters(
        `Showing "${record.pipeline.name}" in ${formatPath(outputDirectory)}. Ctrl+C stops the server.`,
      ),
    );
    console.log(url);
    const { port } = new URL(url);
    if (!hasDesktop()) console.error(`From another machine, first run: ssh -L ${port}:127.0.0.1:${port} ${hostname()}`);
    else if (options.open) openBrowser(url);
    await Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
    server.close().closeAllConnections();
    await session.rerun?.cancel();
  } finally {
    await pixelPool.destroy();
  }
}
