import { scaleLinear } from "d3-scale";
import type { ClaimEvidence, ClaimInfo } from "../../server/claim-store.ts";
import { formatValue } from "../format.ts";
import { claim, claims, evidence, evidenceMode, MIN_FLIP_FRACTION, selectClaim } from "../state/claims.ts";
import { formatSegmentationName, sample, segmentation, selectSegmentation } from "../state/run.ts";
import { selectCell, selectedRow } from "../state/selection.ts";
import { createSetter, ResourceStatus, Section, Segmented } from "./controls.tsx";
import { Legend } from "./legend.tsx";

const MAX_LISTED_CELLS = 12;

function VerdictBadge({ verdict }: { verdict: string }) {
  const kinds: Record<string, string> = { holds: "success", fragile: "warning", contradicted: "error" };
  return <span class={`badge ${kinds[verdict] ?? ""}`}>{verdict}</span>;
}

/** A dot plot of the units in each compared set. Clicking a row shows its sample, or its next one if it has several. */
function UnitPlot({ units, unitScale }: ClaimInfo) {
  const values = units.map(({ value }) => value).filter(Number.isFinite);
  const toPercent = scaleLinear([Math.min(...values), Math.max(...values)], [3, 97]);
  return (
    <Section title="Samples behind it">
      <p class="hint">{unitScale}</p>
      <div class="units">
        {Array.from(
          Map.groupBy(units, ({ set }) => set),
          ([set, members], setIndex) => (
            <ul class="rows" key={set} aria-label={set}>
              <li class="heading">{set}</li>
              {members
                .toSorted((a, b) => b.value - a.value)
                .map(({ unit, value, samples }) => (
                  <li key={unit}>
                    <button
                      type="button"
                      title={samples.join(", ")}
                      disabled={samples.length === 0}
                      aria-current={samples.includes(sample.value)}
                      onClick={() =>
                        createSetter(sample)(samples[(samples.indexOf(sample.value) + 1) % samples.length])
                      }
                    >
                      <span class="name">
                        {unit}
                        {samples.length > 1 && ` (${samples.length})`}
                      </span>
                      <span class="track">
                        <span class={setIndex === 0 ? "first" : "second"} style={{ left: `${toPercent(value)}%` }} />
                      </span>
                      <span class="number">{formatValue(value)}</span>
                    </button>
                  </li>
                ))}
            </ul>
          ),
        )}
      </div>
    </Section>
  );
}

function LeastStableCells({ flipCounts, replicates }: ClaimEvidence) {
  const rows = [...flipCounts.keys()].filter((row) => flipCounts[row] >= MIN_FLIP_FRACTION * replicates.length);
  const description =
    replicates.length === 1
      ? "in the other segmentation"
      : `in at least ${Math.ceil(MIN_FLIP_FRACTION * replicates.length)} of ${replicates.length} other segmentations`;
  if (rows.length === 0) return <p class="hint">No cell of this sample flips {description}.</p>;
  return (
    <>
      <p class="hint">These cells flip {description}. Visit the least stable:</p>
      <div class="chips">
        {rows
          .sort((a, b) => flipCounts[b] - flipCounts[a])
          .slice(0, MAX_LISTED_CELLS)
          .map((row, rank) => (
            <button
              title={`Flips in ${flipCounts[row]} of ${replicates.length}`}
              key={row}
              type="button"
              aria-pressed={row === selectedRow.value}
              onClick={() => selectCell(row, { isCentered: true })}
            >
              {rank + 1}
            </button>
          ))}
      </div>
    </>
  );
}

function EvidenceSection() {
  const { data, isLoading, error } = evidence.value;
  const hasReplicates = data !== undefined && data.replicates.length > 0;
  if (segmentation.value !== 0) {
    return (
      <Section title="Cells behind it">
        <p class="hint">This is {formatSegmentationName(segmentation.value)}, colored by type.</p>
        <button type="button" onClick={() => selectSegmentation(0)}>
          Return to the claim's cells
        </button>
        <Legend />
      </Section>
    );
  }
  return (
    <Section title="Cells behind it">
      <ResourceStatus resource={evidence.value} />
      {!data && !isLoading && !error && <p class="hint">This claim is about samples, and involves no cell type.</p>}
      {hasReplicates && (
        <Segmented
          label="Evidence"
          options={[
            ["drivers", "Cells that drive it"],
            ["flips", "Cells that flip"],
          ]}
          value={evidenceMode.value}
          onChange={createSetter(evidenceMode)}
        />
      )}
      {data && <Legend />}
      {hasReplicates && evidenceMode.value === "flips" && <LeastStableCells {...data} />}
    </Section>
  );
}

export function ClaimsPanel() {
  const selected = claim.value;
  if (selected) {
    const backButton = (
      <button type="button" onClick={() => selectClaim(undefined)}>
        All claims
      </button>
    );
    return (
      <>
        <Section title="Claim" action={backButton}>
          <p class="claim-title">
            {selected.name} <VerdictBadge verdict={selected.verdict} />
          </p>
          {selected.finding && <p>{selected.finding.replace(/\.?$/, ".")}</p>}
          <p class="hint">{selected.reason}</p>
        </Section>
        <EvidenceSection />
        {selected.units.length > 0 && <UnitPlot {...selected} />}
      </>
    );
  }
  return (
    <Section title="Claims">
      <ResourceStatus resource={claims.value} />
      {claims.value.data?.length === 0 ? (
        <p class="hint">
          This run tested no claims. The robustness and compare-segmentations pipelines take them as{" "}
          <code>--param claims=FILE</code>.
        </p>
      ) : (
        claims.value.data && <p class="hint">Choose a claim to see its samples and cells.</p>
      )}
      <ul class="rows claims">
        {claims.value.data?.map((entry) => (
          <li key={entry.name}>
            <button type="button" onClick={() => selectClaim(entry)}>
              <span class="name">{entry.name}</span>
              <VerdictBadge verdict={entry.verdict} />
            </button>
          </li>
        ))}
      </ul>
    </Section>
  );
}
