import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildDistribution } from "./bundle.ts";
import { buildKernels } from "./kernels.ts";
import { renderReferencePage } from "./reference.ts";
import { REPOSITORY_ROOT, writeModuleList, writePretrainedNetworkModule } from "./sources.ts";
import { buildViewerPage } from "./viewer-page.ts";

await buildKernels();
writeModuleList();
writePretrainedNetworkModule();
if (!process.argv.includes("--kernels")) {
  const [{ modules }] = await Promise.all([buildDistribution(), buildViewerPage()]);
  if (process.argv.includes("--docs"))
    writeFileSync(join(REPOSITORY_ROOT, "docs/modules.md"), renderReferencePage(modules));
}
