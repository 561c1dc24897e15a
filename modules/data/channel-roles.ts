import type { ChannelRole } from "./panel.ts";

const METAL_PATTERN =
  "(?:Y|Ru|Rh|Pd|Ag|Cd|In|Sn|Te|I|Xe|Cs|Ba|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Hf|Ta|Os|Ir|Pt|Au|Hg|Pb|Bi|ArAr|BCKG)";
const MASS_PATTERN = "(?:8\\d|9\\d|1\\d\\d|20\\d)";
// Cadmium isotopes range from 106 to 116, so Cd163 is parsed as a marker. Matching is case-sensitive so that marker
// names such as CD111 are not parsed as tags.
const METAL_TAG_PATTERN = `(?!Cd(?!10[68]|11[0-6]))(?:${METAL_PATTERN}\\(?${MASS_PATTERN}\\)?(?:Di)?|${MASS_PATTERN}${METAL_PATTERN})`;
const METAL_TAG_REGEX = new RegExp(`(?<=^|[\\s_(.-])${METAL_TAG_PATTERN}(?=$|[\\s_).-])`, "g");

/** Catalog numbers in AirLab's format, as in `Laminin_681((851))Sm147`. */
const CATALOG_NUMBER_REGEX = /_\d+\(\(\d+\)\)/;

/**
 * Removes the metal tag from a channel name: `CD3_Er170` and `170Er-CD3(Er170Di)` both become `CD3`. Returns an empty
 * string for a metal without an antibody.
 */
export function stripMetalTag(name: string): string {
  const stripped = name.replace(CATALOG_NUMBER_REGEX, "_").replace(METAL_TAG_REGEX, "");
  return stripped === name ? name : stripped.replace(/\(\s*\)/g, "").replace(/^[\s_.-]+|[\s_.-]+$/g, "");
}

/** Normalizes a marker name for comparison: removes the metal tag, case and punctuation, and spells out α and β. */
export function normalizeMarkerName(name: string): string {
  const latin = stripMetalTag(name).toLowerCase().replace("α", "alpha").replace("β", "beta");
  return latin.replace(/[^a-z\d]/g, "");
}

const ROLE_PATTERNS: readonly [ChannelRole, RegExp][] = [
  [
    "nuclear",
    /^(dapi|hoechst|dna|dsdna|draq|syto|iridium|intercalator|histoneh3|histone3|histone|hh3|h3|nuclei|nuclear|nucleus)\d*$/,
  ],
  [
    "membrane",
    /^(cd45|cd3e?|cd20|cd298|ecad(herin)?|epcam|nak(atpase)?|(b|beta)cat(enin)?|hla(abc|class1|i|1)|wga|membrane|icsk\d*)$/,
  ],
  ["ignore", /^(blank|empty|background|bg|af|autofluorescence|control|noodle|au|ca|fe|na|ta|si|c)\d*$/],
];

/** Infers a channel's role from its name. The default is `marker`. */
export function inferChannelRole(name: string): ChannelRole {
  const normalizedName = normalizeMarkerName(name);
  if (stripMetalTag(name) === "") return /Ir/.test(name) ? "nuclear" : "ignore";
  // Names such as C3 and CA9 are proteins, and must not match the `ignore` pattern for the elements C and Ca.
  if (/^(c|ca)\d$/.test(normalizedName)) return "marker";
  return ROLE_PATTERNS.find(([, pattern]) => pattern.test(normalizedName))?.[0] ?? "marker";
}
