import { randomBytes } from "node:crypto";
import { lookup } from "node:dns/promises";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { hostname } from "node:os";
import { delimiter, join } from "node:path";
import { execa, execaSync, type ResultPromise } from "execa";
import { waitUntil } from "../../engine/executors/slurm/polling.ts";
import { createTempDirectory } from "./directories.ts";

const START_TIMEOUT_MS = 60_000;
const PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch"];
const ACCOUNTING_PROGRAMS = ["slurmdbd", "mariadbd", "mariadb-install-db"];

export interface ClusterOptions {
  readonly nodeCount: number;
  readonly cpusPerNode: number;
  /** Whether to run slurmdbd and its MariaDB database. */
  readonly hasAccounting?: boolean;
}

const lookupHostAddress = () => lookup(hostname(), 4);

/** Returns the reason why the test cluster cannot run on the current host, or undefined if it can. */
export async function findMissingPrerequisite({ hasAccounting }: ClusterOptions): Promise<string | undefined> {
  const directories = (process.env.PATH ?? "").split(delimiter);
  const missing = [...PROGRAMS, ...(hasAccounting ? ACCOUNTING_PROGRAMS : [])].filter(
    (program) => !directories.some((directory) => existsSync(join(directory, program))),
  );
  const packages = `slurmctld slurmd slurm-client munge${hasAccounting ? " slurmdbd mariadb-server-core" : ""}`;
  if (missing.length > 0) return `${missing.join(", ")} missing: install ${packages}`;
  // Slurm's daemons bind to the address that the hostname resolves to, regardless of the configured address.
  const { address } = await lookupHostAddress().catch(() => ({ address: "nothing" }));
  if (!address.startsWith("127.")) return `${hostname()} resolves to ${address}, and the cluster must stay on loopback`;
  return process.getuid?.() === 0 ? undefined : "slurmd must run as root";
}

async function findFreePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  await Promise.all(servers.map((server) => new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
  return ports;
}

const formatConfig = (config: object) =>
  Object.entries(config)
    .flatMap(([key, values]) => [values].flat().map((value) => `${key}=${value}\n`))
    .join("");

/** Returns the IDs of the processes that `isRoot` selects, and of all their descendants. */
function listProcessTrees(isRoot: (pid: number) => boolean): number[] {
  const parentsByPid = new Map<number, number>();
  for (const pid of readdirSync("/proc").map(Number).filter(Boolean)) {
    const parent = /^PPid:\s*(\d+)/m.exec(readProcessFile(pid, "status"))?.[1];
    if (parent) parentsByPid.set(pid, Number(parent));
  }
  const pids = new Set([...parentsByPid.keys()].filter(isRoot));
  for (const pid of pids) for (const [child, parent] of parentsByPid) if (parent === pid) pids.add(child);
  return [...pids];
}

function readProcessFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return "";
  }
}

/**
 * A real Slurm cluster on loopback, with one slurmd for each of the nodes `node1`, `node2` and so on. Child processes
 * use it through SLURM_CONF. The partition `maintenance` has only a drained node.
 */
export class SlurmTestCluster {
  private readonly directory = createTempDirectory();
  private readonly daemons = new Map<string, ResultPromise>();
  private readonly options: ClusterOptions;

  constructor(options: ClusterOptions) {
    this.options = options;
  }

  async start(): Promise<void> {
    const { nodeCount, hasAccounting } = this.options;
    const { address } = await lookupHostAddress();
    const [controllerPort, accountingPort, databasePort, ...nodePorts] = await findFreePorts(nodeCount + 4);
    const nodes = Array.from({ length: nodeCount }, (_, index) => `node${index + 1}`);
    for (const name of ["state", ...nodes]) mkdirSync(this.getPath(name));
    const accountingConfig = {
      AccountingStorageType: "accounting_storage/slurmdbd",
      AccountingStorageHost: address,
      AccountingStoragePort: accountingPort,
      AccountingStoragePass: this.getPath("munge.socket"),
      JobAcctGatherType: "jobacct_gather/linux",
    };
    const config = {
      ...this.buildConfig(address, controllerPort, nodes, nodePorts),
      ...(hasAccounting && accountingConfig),
    };
    writeFileSync(this.getPath("slurm.conf"), formatConfig(config));
    writeFileSync(this.getPath("munge.key"), randomBytes(128), { mode: 0o600 });
    process.env.SLURM_CONF = this.getPath("slurm.conf");

    const files = ["key", "pid", "log", "seed"].map((kind) => `--${kind}-file=${this.getPath(`munge.${kind}`)}`);
    // munged needs --force, because it requires world-accessible socket directories and temporary ones are private.
    this.launchDaemon(
      "munged",
      "munged",
      "--foreground",
      "--force",
      `--socket=${this.getPath("munge.socket")}`,
      ...files,
    );
    await this.waitUntilReady(() => existsSync(this.getPath("munge.socket")));
    if (hasAccounting) await this.startAccounting(address, accountingPort, databasePort);
    this.launchDaemon("slurmctld", "slurmctld", "-D");
    // A slurmd that starts before the controller listens waits a second before it retries.
    await this.waitUntilReady(async () => /is UP/.test(await this.runCommand("scontrol", "ping")));
    for (const node of nodes) this.launchDaemon(node, "slurmd", "-D", "-N", node);
    await this.waitUntilReady(
      async () => (await this.runCommand("sinfo", "--noheader", "--partition=main", "--format=%t")) === "idle",
    );
  }

  /** Kills the slurmd of `node` and every process of its jobs with SIGKILL, as a power failure would. */
  killNode(node: string): void {
    // slurmstepd detaches from slurmd, so the processes are identified by their environment.
    const marker = this.getDaemonMarker(node);
    const pids = listProcessTrees((pid) => readProcessFile(pid, "environ").includes(`=${marker}\0`));
    // The processes are stopped first, so that none can report the end of another.
    for (const signal of ["SIGSTOP", "SIGKILL"])
      execaSync("kill", ["-s", signal, ...pids.map(String)], { reject: false });
  }

  async runCommand(program: string, ...args: string[]): Promise<string> {
    return (await execa(program, args)).stdout;
  }

  /** Returns one line in the squeue output format `format` for each job in `states` that has the comment `comment`. */
  async listJobs(comment: string, format: string, states = "PENDING,RUNNING,COMPLETING"): Promise<string[]> {
    const stdout = await this.runCommand(
      "squeue",
      "--noheader",
      "--array",
      `--states=${states}`,
      `--format=%k|${format}`,
    );
    return stdout
      .split("\n")
      .flatMap((line) => (line.startsWith(`${comment}|`) ? [line.slice(comment.length + 1)] : []));
  }

  async stop(): Promise<void> {
    const isDrained = async () => (await this.runCommand("squeue", "--noheader").catch(() => "")) === "";
    if (this.daemons.has("slurmctld"))
      await this.runCommand("scancel", "--user=root").then(() => waitUntil(isDrained, 20_000), String);
    for (const daemon of [...this.daemons.values()].reverse()) {
      daemon.kill();
      await daemon;
    }
    delete process.env.SLURM_CONF;
  }

  private buildConfig(address: string, controllerPort: number, nodes: string[], nodePorts: number[]) {
    const host = hostname().split(".")[0];
    const { cpusPerNode } = this.options;
    const describeNode = (node: string, index: number) =>
      `${node} NodeHostname=${host} NodeAddr=${address} Port=${nodePorts[index]} CPUs=${cpusPerNode} RealMemory=${8000 * cpusPerNode}`;
    return {
      ClusterName: "segflow",
      SlurmctldHost: `${host}(${address})`,
      SlurmctldPort: controllerPort,
      // The daemons bind to one address instead of all interfaces.
      CommunicationParameters: "NoCtldInAddrAny,NoInAddrAny",
      SlurmUser: "root",
      AuthInfo: `socket=${this.getPath("munge.socket")}`,
      StateSaveLocation: this.getPath("state"),
      SlurmdSpoolDir: this.getPath("%n"),
      SlurmctldPidFile: this.getPath("slurmctld.pid"),
      SlurmdPidFile: this.getPath("%n.pid"),
      SlurmctldLogFile: this.getPath("slurmctld.log"),
      SlurmdLogFile: this.getPath("%n.log"),
      ProctrackType: "proctrack/linuxproc",
      TaskPlugin: "task/none",
      MpiDefault: "none",
      MailProg: "/bin/true",
      SelectType: "select/cons_tres",
      SelectTypeParameters: "CR_CPU_Memory",
      DefMemPerCPU: 1000,
      // Jobs are scheduled without delay, and the node size configured below overrides the detected hardware.
      SchedulerParameters: "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
      SlurmdParameters: "config_overrides",
      MaxArraySize: 3,
      KillWait: 2,
      NodeName: [...nodes.map(describeNode), `${describeNode("drained", nodes.length)} State=DRAIN`],
      PartitionName: [`main Nodes=${nodes} Default=YES MaxTime=1-0`, "maintenance Nodes=drained"],
    };
  }

  private async startAccounting(address: string, port: number, databasePort: number): Promise<void> {
    const password = randomBytes(16).toString("hex");
    const databaseOptions = ["--no-defaults", "--user=root", `--datadir=${this.getPath("database")}`];
    await this.runCommand("mariadb-install-db", ...databaseOptions, "--skip-test-db");
    writeFileSync(this.getPath("init.sql"), `GRANT ALL ON *.* TO slurm@'%' IDENTIFIED BY '${password}';\n`);
    this.launchDaemon(
      "mariadbd",
      "mariadbd",
      ...databaseOptions,
      ...[`--bind-address=${address}`, `--port=${databasePort}`, "--skip-name-resolve"],
      ...[`--socket=${this.getPath("database.socket")}`, `--init-file=${this.getPath("init.sql")}`],
    );
    await this.waitUntilReady(() => existsSync(this.getPath("database.socket")));
    const config = {
      DbdHost: hostname().split(".")[0],
      DbdAddr: address,
      DbdPort: port,
      CommunicationParameters: "NoInAddrAny",
      SlurmUser: "root",
      AuthInfo: `socket=${this.getPath("munge.socket")}`,
      PidFile: this.getPath("slurmdbd.pid"),
      LogFile: this.getPath("slurmdbd.log"),
      StorageType: "accounting_storage/mysql",
      StorageHost: address,
      StoragePort: databasePort,
      StorageUser: "slurm",
      StoragePass: password,
    };
    writeFileSync(this.getPath("slurmdbd.conf"), formatConfig(config), { mode: 0o600 });
    this.launchDaemon("slurmdbd", "slurmdbd", "-D");
    await this.waitUntilReady(() => this.runCommand("sacctmgr", "list", "cluster"));
  }

  private async waitUntilReady(isReady: () => unknown): Promise<void> {
    if (await waitUntil(() => Promise.try(isReady).catch(() => false), START_TIMEOUT_MS)) return;
    const logs = readdirSync(this.directory).filter((name) => name.endsWith(".log"));
    throw new Error(`Slurm did not start.\n${logs.map((log) => readFileSync(this.getPath(log), "utf8")).join("\n")}`);
  }

  private getPath(name: string): string {
    return join(this.directory, name);
  }

  private getDaemonMarker(name: string): string {
    return this.getPath(`${name}.daemon`);
  }

  private launchDaemon(name: string, program: string, ...args: string[]): void {
    const env = { SEGFLOW_TEST_DAEMON: this.getDaemonMarker(name) };
    this.daemons.set(name, execa(program, args, { env, stdio: "ignore", reject: false }));
  }
}
