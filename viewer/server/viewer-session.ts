import type { Catalog } from "../../engine/catalog/catalog.ts";
import { InputError } from "../../engine/common/errors.ts";
import { REDACTED } from "../../engine/records/redact-yaml.ts";
import { readRunRecord } from "../../engine/records/run-record.ts";
import { type LocatedRun, locateRun } from "./find-run.ts";
import type { PixelReader } from "./image-store.ts";
import { Rerun } from "./rerun.ts";
import { RunView } from "./run-view.ts";

/** The state of a server: the run that it shows, which each successful rerun replaces, and the latest rerun. */
export class ViewerSession {
  view: RunView;
  rerun?: Rerun;
  private readonly createView: (location: LocatedRun) => RunView;
  private readonly workerCount?: number;

  constructor(location: LocatedRun, catalog: Catalog, workerCount: number | undefined, readPixels: PixelReader) {
    this.createView = (runLocation) => new RunView(runLocation, catalog, readPixels);
    this.workerCount = workerCount;
    this.view = this.createView(location);
  }

  async startRerun(): Promise<void> {
    const options = await this.view.getRerunOptions();
    if (this.rerun?.status.state === "running") throw new InputError("A rerun is already in progress.");
    if ([...(options.param ?? []), ...(options.set ?? [])].some((text) => text.endsWith(`=${REDACTED}`)))
      throw new InputError(
        "The run record omits the value of a secret option. Rerun from the command line, with that value.",
      );
    const { cacheDirectory, workingDirectory } = this.view.run.location;
    const restoredDigests = this.view.run.listMissingDigests(this.view.cells.listViewedTasks());
    this.rerun = new Rerun({ ...options, workers: this.workerCount, restoredDigests }, workingDirectory, (id) => {
      this.view = this.createView(locateRun(cacheDirectory, readRunRecord(cacheDirectory, id)));
    });
  }
}
