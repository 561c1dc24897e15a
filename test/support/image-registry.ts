import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createTempDirectory } from "./directories.ts";

const MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json";
const computeDigest = (bytes: Uint8Array) => `sha256:${hash("sha256", bytes)}`;

/** Returns a root file system with Debian's static BusyBox, in which `/etc/os-release` contains `version`. */
export function createRootFileSystem(version: string): string {
  const root = createTempDirectory({ "etc/os-release": `${version}\n`, "bin/.keep": "", "tmp/.keep": "" });
  copyFileSync(process.env.SEGFLOW_BUSYBOX ?? "/bin/busybox", join(root, "bin/busybox"));
  for (const name of ["sh", "cat", "ln", "rm", "sleep", "stat"]) symlinkSync("busybox", join(root, "bin", name));
  return root;
}

/** A read-only OCI registry on the loopback interface. */
export class ImageRegistry {
  requestCount = 0;
  /** The blobs and manifests, by digest or tag. */
  private readonly contents = new Map<string, Buffer>([["", Buffer.from("{}")]]);
  readonly server = createServer((request, response) => {
    this.requestCount++;
    const content = this.contents.get(request.url?.split("/").at(-1) ?? "");
    if (!content) return void response.writeHead(404).end();
    const headers = { "Content-Type": MANIFEST_TYPE, "Content-Length": content.length };
    response.writeHead(200, { ...headers, "Docker-Content-Digest": computeDigest(content) }).end(content);
  });

  /** Starts the server, and returns its host and port. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Points `tag` at an image of `createRootFileSystem(version)`, and returns the digest of its manifest. */
  pushImage(tag: string, version: string): string {
    const addBlob = (mediaType: string, content: Buffer) => {
      this.contents.set(computeDigest(content), content);
      return { mediaType, digest: computeDigest(content), size: content.length };
    };
    const layer = execFileSync("tar", ["-c", "-C", createRootFileSystem(version), "."], { maxBuffer: 1 << 26 });
    const config = {
      architecture: process.arch === "x64" ? "amd64" : process.arch,
      os: "linux",
      // A command must run as the invoking user, and without the entry point.
      config: { User: "1234", Entrypoint: ["/bin/false"], Env: ["PATH=/bin"] },
      rootfs: { type: "layers", diff_ids: [computeDigest(layer)] },
    };
    const manifest = {
      schemaVersion: 2,
      mediaType: MANIFEST_TYPE,
      config: addBlob("application/vnd.oci.image.config.v1+json", Buffer.from(JSON.stringify(config))),
      layers: [addBlob("application/vnd.oci.image.layer.v1.tar+gzip", gzipSync(layer, { level: 0 }))],
    };
    const content = Buffer.from(JSON.stringify(manifest));
    this.contents.set(tag, content);
    return addBlob(MANIFEST_TYPE, content).digest;
  }
}
