import { unescape as unescapeUrl } from "node:querystring";
import { type Digest, digestBytes, digestValue } from "../../cache/digest.ts";

/** The exact content of a Conda environment. */
export interface CondaLock {
  /** The Conda subdirectory of the compiled packages, such as `linux-64`. */
  readonly platform: string;
  /** The Conda packages in installation order, each as `URL` or `URL#HASH`. */
  readonly packages: readonly string[];
  /** The pip packages, each as `NAME @ URL#sha256=HASH` or `NAME @ git+URL@COMMIT`. */
  readonly pip: readonly string[];
}

/** The number of hexadecimal digits that distinguish two packages of the same name, version and build. */
const HASH_PREFIX_LENGTH = 12;
const CONDA_PLATFORMS: Readonly<Record<string, string>> = {
  "linux x64": "linux-64",
  "linux arm64": "linux-aarch64",
  "linux ppc64": "linux-ppc64le",
  "darwin x64": "osx-64",
  "darwin arm64": "osx-arm64",
};

/** Returns the Conda platform of this machine, which `CONDA_SUBDIR` overrides. */
export const getCondaPlatform = () =>
  process.env.CONDA_SUBDIR ||
  (CONDA_PLATFORMS[`${process.platform} ${process.arch}`] ?? `${process.platform}-${process.arch}`);

/** Splits an entry of `CondaLock.packages`. `distribution` is `NAME-VERSION-BUILD`. */
export function parsePackageEntry(entry: string) {
  const [url, hash] = entry.split("#") as [string, string?];
  const [platform, fileName] = url.split("/").slice(-2);
  const distribution = unescapeUrl(fileName).replace(/\.(conda|tar\.bz2)$/, "");
  return { url, hash, platform, distribution, name: distribution.split("-").slice(0, -2).join("-") };
}

/**
 * Returns the version, build and hash of each package of `lock`, sorted by name. This is the environment's part of a
 * cache key, so neither the order of the packages nor the mirror that serves them affects it.
 */
export function listPackageVersions({ packages, pip }: CondaLock): Record<string, string> {
  const formatHash = (hash: string) => `(${hash.slice(0, HASH_PREFIX_LENGTH)})`;
  const condaEntries = packages
    .map(parsePackageEntry)
    .map(({ url, hash = digestBytes(url), name, distribution }) => [
      name,
      [...distribution.split("-").slice(-2), formatHash(hash)].join(" "),
    ]);
  const pipEntries = pip.map((requirement) => {
    const [name, url] = requirement.split(" @ ");
    const version = /-(\d[^-/]*?)(-[^/]*\.whl|\.tar\.gz|\.zip)#/.exec(url)?.[1] ?? "source";
    const hash = /#sha256=(\w+)$/.exec(url)?.[1] ?? digestBytes(url);
    return [`pip:${name.toLowerCase().replace(/[-_.]+/g, "-")}`, `${version} ${formatHash(hash)}`];
  });
  return Object.fromEntries([...condaEntries, ...pipEntries].sort());
}

export const digestCondaLock = (lock: CondaLock): Digest => digestValue("conda", listPackageVersions(lock));

/** Returns `lock` as an explicit specification file, with the pip packages in the comments that conda-lock uses. */
export function formatCondaLock({ platform, packages, pip }: CondaLock): string {
  const pipLines = pip.map((requirement) => `# pip ${requirement}`);
  return [`# platform: ${platform}`, "@EXPLICIT", ...packages, ...pipLines, ""].join("\n");
}
